// Needs no C library, so it builds for any target.
static volatile int steps;

__attribute__((noinline)) static void leaf(void) {
    steps = 1; // @bare_leaf
}

static inline __attribute__((always_inline)) void inner(void) {
    leaf(); // @bare_inner
    steps = 2;
}

__attribute__((noinline)) void outer(void) {
    steps += 3;
    inner(); // @bare_outer
    steps = 4;
}

void _start(void) {
    outer(); // @bare_start
    steps = 5;
}
