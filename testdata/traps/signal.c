#include "trace.h"

#include <signal.h>
#include <unistd.h>

static int *volatile nowhere;

static void handler(int number) {
    trace(); // @signal_handler
    _exit(number != SIGSEGV);
}

FRAME void poke(int *p) {
    *p = 1; // @signal_poke
}

FRAME static void update(void) {
    poke(nowhere); // @signal_update
    steps = 1;
}

int main(void) {
    signal(SIGSEGV, handler);
    update(); // @signal_main
    steps = 2;
    return 1;
}
