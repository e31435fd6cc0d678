static volatile int steps;
static int *volatile nowhere;

// Not instrumented, so that the store is the function's first instruction.
__attribute__((noinline, no_sanitize("address"))) void poke(int *p) {
    *p = 1; // @segv_poke
}

__attribute__((noinline)) static void update(void) {
    poke(nowhere); // @segv_update
    steps = 1;
}

int main(void) {
    update(); // @segv_main
    steps = 2;
    return 0;
}
