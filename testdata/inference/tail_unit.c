#include "trace.h"

void leaf(void);

FRAME void unit_first(void) {
    steps = 1;
    leaf(); // @unit_first
}
