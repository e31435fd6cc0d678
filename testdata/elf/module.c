// Shaped like a kernel module: relocatable, with two code sections that both start at 0.
void module_log(int code);

static volatile int steps;

static inline __attribute__((always_inline)) void check(void) {
    module_log(1); // @module_check
    steps = 1;
}

__attribute__((noinline)) void probe(void) {
    steps += 2;
    check(); // @module_probe
    steps = 3;
}

__attribute__((section(".init.text"))) int init_module(void) {
    probe(); // @module_init
    steps = 4;
    return 0;
}
