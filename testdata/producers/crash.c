// Faults. With an argument, a signal handler then aborts.
#include <signal.h>
#include <stdlib.h>

void run(void (*report)(void));

static volatile int steps;

static void handler(int number) {
    steps = number;
    abort(); // @handler_calls_abort
}

int main(int argc, char **argv) {
    if (argc > 1)
        signal(SIGSEGV, handler);
    run(0); // @crash_calls_run
    steps = 1;
    return 0;
}
