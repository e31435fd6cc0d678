#include "trace.h"

void print_trace(void) {
    trace(); // @print_trace
    steps = 1;
}
