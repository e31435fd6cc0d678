// Preloaded into a program, it appends that program's stacks to the file $STACKS: one line a
// stack, with "ADDRESS BIAS MODULE" for each frame, separated by tabs.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { MOST_STACKS = 600, MOST_FRAMES = 64 };

static void *stacks[MOST_STACKS][MOST_FRAMES];
static int depths[MOST_STACKS];
static int taken;

static void sample(int signal) {
    (void)signal;
    int slot = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
    if (slot < MOST_STACKS) depths[slot] = backtrace(stacks[slot], MOST_FRAMES);
}

__attribute__((constructor)) static void start(void) {
    // The first call loads the unwinder, which a signal handler must not do.
    backtrace(stacks[0], 1);
    unsetenv("LD_PRELOAD");
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = sample, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
}

__attribute__((destructor)) static void finish(void) {
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    char program[4096] = "";
    FILE *out = fopen(getenv("STACKS"), "a");
    if (!out || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
    for (int stack = 0; stack < taken && stack < MOST_STACKS; stack++) {
        for (int frame = 0; frame < depths[stack]; frame++) {
            Dl_info unused;
            struct link_map *module;
            void *address = stacks[stack][frame];
            if (!dladdr1(address, &unused, (void **)&module, RTLD_DL_LINKMAP)) break;
            const char *path = module->l_name[0] ? module->l_name : program;
            fprintf(out, "%lx %lx %s\t", (unsigned long)address, module->l_addr, path);
        }
        fputc('\n', out);
    }
    fclose(out);
}
