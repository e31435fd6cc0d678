#include "trace.h"

INLINE void inner(void) {
    trace(); // @c_inner
    steps = 1;
}

INLINE void middle(void) {
    inner(); // @c_middle
    steps = 2;
}

FRAME static void outer(void) {
    steps += 3;
    middle(); // @c_outer
    steps = 4;
}

int main(void) {
    outer(); // @c_main
    steps = 5;
    return 0;
}
