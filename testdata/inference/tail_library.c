#include "trace.h"

FRAME static void library_leaf(void) {
    trace(); // @library_leaf
    steps = 1;
}

FRAME void library_first(void) {
    steps = 2;
    library_leaf(); // @library_first
}
