#include "trace.h"

#include <stdio.h>

INLINE void inner(void) {
    trace(); // @plain_inner
    steps = 1;
}

FRAME static void outer(void) {
    steps += 2;
    inner(); // @plain_outer
    steps = 3;
}

// Prints the stack on standard output and the memory map on standard error.
FRAME void entry(void) {
    outer(); // @plain_entry
    steps = 4;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; maps && (c = getc(maps)) != EOF;)
        putc(c, stderr);
}
