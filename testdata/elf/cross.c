// Writes one stack as backtrace_symbols and as IREE do, and where the program was loaded.
#define _GNU_SOURCE
#include "trace.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *pcs[16];

static void begin(const char *file) {
    if (!freopen(file, "w", stdout))
        exit(1);
}

static void iree_status(int depth) {
    puts("cross.c:1: NOT_FOUND; nothing to do; stack:");
    for (int i = 0; i < depth; i++) {
        Dl_info info;
        unsigned long long pc = (unsigned long)pcs[i];
        dladdr((void *)(unsigned long)(pc & 0xffffffffffff), &info);
        printf("  0x%016llx %s <?\?\?>\n", pc, basename(info.dli_fname));
    }
}

FRAME static void report(int depth) {
    begin("symbols.log");
    char **lines = backtrace_symbols(pcs, depth);
    for (int i = 0; i < depth; i++)
        puts(lines[i]);

    begin("iree.log");
    iree_status(depth);

    Dl_info info;
    dladdr(pcs[0], &info);
    begin("base");
    printf("%p\n", info.dli_fbase);

#ifdef __ARM_FEATURE_PAC_DEFAULT
    // The unwinder removes signatures; the frame records still have them. The first
    // record returns into capture after another call, so it is passed over.
    void **record = __builtin_frame_address(0);
    for (depth = 1; depth < 8; depth++) {
        record = record[0];
        pcs[depth] = record[1];
    }
    begin("iree-signed.log");
    iree_status(depth);
#endif
}

FRAME static void capture(void) {
    int depth = backtrace(pcs, 16); // @cross_capture
    steps = 1;
    report(depth);
    steps = 2;
}

FRAME static void fifth(void) {
    capture(); // @cross_fifth
    steps = 3;
}

INLINE void inner(void) {
    fifth(); // @cross_inner
    steps = 4;
}

FRAME static void fourth(void) {
    steps += 5;
    inner(); // @cross_fourth
    steps = 6;
}

static void (*volatile pointer)(void) = fourth;

FRAME void third(void) {
    pointer(); // @cross_third
    steps = 7;
}

FRAME static void second(void) {
    steps *= 9;
    third(); // @cross_second
    steps = 8;
}

FRAME void first(void) {
    second(); // @cross_first
    steps = 9;
}

int main(void) {
    first(); // @cross_main
    steps = 10;
    return 0;
}
