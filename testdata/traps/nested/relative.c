#include "../trace.h"
#include "include/step.h"

int main(void) {
    steps += 2;
    step(); // @relative_main
    steps = 3;
    return 0;
}
