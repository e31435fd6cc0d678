#include "trace.h"

void across(void) {
    trace(); // @unit_across
    steps = 4;
}
