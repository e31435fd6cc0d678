// With chain.c, stands for a kernel module. Its code is in several sections.
void run(void (*report)(void));

static volatile int steps;

__attribute__((section(".init.text"))) int demo_init(void) {
    run(0); // @demo_init_calls_run
    steps = 1;
    return 0;
}
