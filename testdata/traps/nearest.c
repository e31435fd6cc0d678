#include "trace.h"

FRAME static void unnamed(void);

void entry(void) {
    unnamed();
    steps = 1;
}

// Follows entry, which is the nearest symbol once the library is stripped.
static void unnamed(void) {
    trace();
    steps = 2;
}
