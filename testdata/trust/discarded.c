// `unused` is long, and the linker discards it. Its debug information stays, on top of `used`.
volatile int steps;

#define FOUR steps++, steps *= 3, steps ^= 5, steps += 7;
#define SIXTY_FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR FOUR

__attribute__((section(".text.unused"))) void unused(void) { SIXTY_FOUR }

__attribute__((section(".text.unused"))) void also_unused(void) {
    SIXTY_FOUR SIXTY_FOUR SIXTY_FOUR SIXTY_FOUR
}

void reset(void);
__attribute__((section(".vectors"), used)) void (*const vectors[8])(void) = {0, reset};

__attribute__((noinline)) void used(void) { steps = 9; } // @used

void reset(void) {
    used();
    for (;;) {
    }
}
