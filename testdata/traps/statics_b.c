#include "trace.h"

// Longer than its namesake, so that some offsets fit only this one.
FRAME static void helper(void) {
    steps += 1;
    steps *= 3;
    steps ^= 5;
    trace(); // @statics_helper_b
    steps = 1;
}

void entry_b(void) {
    helper(); // @statics_entry_b
    steps = 2;
}
