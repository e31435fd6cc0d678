// Writes one run's stacks in each log format, and its memory map.
#define _GNU_SOURCE
#include "work.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void begin(const char *file) {
    if (!freopen(file, "w", stdout))
        exit(1);
}

static int depth(stack pcs) {
    int n = 0;
    while (pcs[n])
        n++;
    return n;
}

static void glibc_frames(stack pcs, int numbered) {
    char **lines = backtrace_symbols(pcs, depth(pcs));
    for (int i = 0; pcs[i]; i++) {
        if (numbered)
            printf("  #%d ", i);
        puts(lines[i]);
    }
    free(lines);
}

static void iree_status(stack pcs, int moved) {
    puts("work.c:1: NOT_FOUND; nothing to parse; stack:");
    for (int i = 0; pcs[i]; i++) {
        char *pc = (char *)pcs[i] - moved;
        Dl_info info;
        dladdr(pc, &info);
        printf("  0x%016lx %s ", (unsigned long)pc, basename(info.dli_fname));
        if (info.dli_sname && !moved)
            printf("<%s+0x%tx>\n", info.dli_sname, pc - (char *)info.dli_saddr);
        else
            puts("<?\?\?>");
    }
    if (moved)
        puts("  0xffffffffffffffff ??? <?\?\?>");
    puts("; running the work");
}

static void device_frames(stack pcs, int moved) {
    if (!moved) {
        glibc_frames(pcs, 1);
        return;
    }
    for (int i = 0; pcs[i]; i++) {
        char *pc = (char *)pcs[i] - 1;
        Dl_info info;
        dladdr(pc, &info);
        printf(" #%d in ?? (%s+%p)\n", i, info.dli_fname, (void *)pc);
    }
}

static void device_report(stack deep, stack shallow, int moved) {
    puts("====ERROR: DeviceSanitizer: use-after-free on address 0x2a41c0\n"
         "READ of size 1 at kernel <Kernel> LID(0, 0, 0) GID(0, 0, 0)\n"
         "  #0 Kernel::operator()() const kernel.cpp:16\n"
         "\n"
         "0x2a41c0 is located inside of Device USM region [0x2a41c0, 0x2a45c0)\n"
         "allocated here:");
    device_frames(deep, moved);
    puts("\nreleased here:");
    device_frames(shallow, moved);
}

void report(stack deep, stack shallow) {
    begin("symbols.log");
    glibc_frames(deep, 0);
    begin("symbols-fd.log");
    backtrace_symbols_fd(deep, depth(deep), fileno(stdout));
    begin("iree-2023.log");
    iree_status(deep, 0);
    begin("iree-2026.log");
    iree_status(deep, 1);
    begin("device.log");
    device_report(deep, shallow, 0);
    begin("device-2026.log");
    device_report(deep, shallow, 1);

    begin("maps");
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; maps && (c = getc(maps)) != EOF;)
        putchar(c);
    exit(0);
}
