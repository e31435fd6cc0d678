// Stands for a kernel.
#define NOINLINE __attribute__((noinline))

static volatile int steps;
static int (*volatile initcall)(void);

NOINLINE void do_initcall(void) {
    initcall(); // @do_initcall_calls_module
    steps = 1;
}

static inline __attribute__((always_inline)) void start_module(void) {
    do_initcall(); // @start_module_calls_do_initcall
    steps = 2;
}

NOINLINE __attribute__((noreturn)) void load_module(void) {
    for (;;) {
        start_module(); // @load_module_calls_start_module
        steps = 3;
    }
}

// The call is its last instruction, so a trace shows an offset equal to its size.
NOINLINE void enter(void) {
    load_module(); // @enter_calls_load_module
}

void start_kernel(void) {
    steps = 4;
}
