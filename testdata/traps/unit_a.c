#include "trace.h"

void across(void);

FRAME void caller(void) {
    steps += 1;
    across(); // @unit_caller
    steps = 2;
}

int main(void) {
    caller(); // @unit_main
    steps = 3;
    return 0;
}
