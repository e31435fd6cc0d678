// Has a crash handler of its own, whose name does not give it away. The argument says how that prints the stack.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static const char *style;
volatile int steps;

KEPT static void last_words(void) {
    void *frames[32];
    int count = backtrace(frames, 32);
    if (strstr(style, "glibc")) backtrace_symbols_fd(frames, count, 2);
    for (int depth = 0; depth < count && !strstr(style, "glibc"); depth++) {
        Dl_info module;
        dladdr(frames[depth], &module);
        size_t offset = (char *)frames[depth] - (char *)module.dli_fbase;
        if (strstr(module.dli_fname, "libc.so") && strstr(style, "mute")) {
            dprintf(2, "  (a frame of the system)\n");
        } else if (strstr(module.dli_fname, "libc.so") && strstr(style, "skip")) {
            continue;
        } else if (strstr(style, "bare")) {
            dprintf(2, "  frame %d at %p\n", depth, frames[depth]);
        } else if (strstr(style, "offsets")) {
            dprintf(2, "  level=%d object=%s where=%#zx\n", depth, module.dli_fname, offset);
        } else {
            backtrace_symbols_fd(&frames[depth], 1, 2);
        }
    }
    steps++;
}

KEPT static void farewell(int number) {
    dprintf(2, "Caught signal %d\n", number);
    last_words();
    _exit(1);
}

KEPT void poke(int *cell) {
    steps++;
    *cell = 1; // @handled_fault
    steps++;
}

KEPT void middle(int *cell) {
    poke(cell);
    steps++;
}

KEPT void outer(int *cell) {
    middle(cell);
    steps++;
}

int main(int count, char **words) {
    style = words[count - 1];
    signal(SIGSEGV, farewell);
    outer(NULL);
    return steps;
}
