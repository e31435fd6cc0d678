// Crashes in the way that its first argument names. The second says how the handler prints the stack.
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

volatile int steps;
int *volatile nowhere;
static char manner;

static void handler(int number, siginfo_t *info, void *context) {
    void *frames[32];
    int count = backtrace(frames, 32);
#ifdef __x86_64__
    void *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (manner == 'o') // over the trampoline
        frames[1] = pc;
    if (manner == 'f' || manner == 'l') // first, or in a list of its own
        backtrace_symbols_fd(&pc, 1, 2);
    if (manner == 'l')
        dprintf(2, "\nStack:\n");
#endif
    backtrace_symbols_fd(frames, count, 2);
    _exit(0);
}

KEPT int *find(void) { return nowhere; }

KEPT void after_call(void) {
    int *found = find();
    steps = *found; // @after_call
}

KEPT void first_byte(int *target) {
    *target = 1; // @first_byte
}

KEPT void midway(void) {
    steps = 1;
    *nowhere = 1; // @midway
}

KEPT void bystander(int how) {
    if (how == '?')
        abort();
    steps = 2;
}

KEPT void cold(int how) {
    if (how == 'c')
        __builtin_trap(); // @cold
    steps = 3;
}

KEPT void choose(int how) {
    bystander(how);
    cold(how); // @choose_cold
    if (how == 'a')
        after_call(); // @choose_after_call
    if (how == 'f')
        first_byte(nowhere); // @choose_first_byte
    midway(); // @choose_midway
    steps = 4;
}

int main(int count, char **words) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    manner = count > 2 ? words[2][0] : 0;
    choose(words[1][0]); // @signal_main
    return steps;
}
