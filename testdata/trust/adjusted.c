// Prints its stack with LESS taken off every address, that of a fault included.
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

volatile int steps;

KEPT static void print(int number) {
    void *frames[32];
    int count = backtrace(frames, 32); // @adjusted_print
    for (int i = 0; i < count; i++)
        frames[i] = (char *)frames[i] - atoi(getenv("LESS"));
    if (getenv("FORMAT"))
        for (int i = 0; i < count; i++)
            dprintf(2, getenv("FORMAT"), frames[i]);
    else
        backtrace_symbols_fd(frames, count, 2);
    _exit(0);
}

KEPT void store(int *target) {
    *target = 1; // @adjusted_store
}

KEPT void decide(int *target) {
    if (getenv("FAULT"))
        store(target); // @adjusted_fault
    print(0); // @adjusted_decide
    steps = 1;
}

void (*volatile indirect)(int *) = decide;

KEPT void dispatch(void) {
    indirect(0); // @adjusted_dispatch
    steps = 2;
}

int main(void) {
    signal(SIGSEGV, print);
    dispatch(); // @adjusted_main
    return steps;
}
