#include "trace.h"

#include "steps.h"

FRAME static void outer(void) {
    steps += 3;
    middle(); // @outer
    steps = 4;
}

int main(void) {
    outer(); // @main
    steps = 5;
    return 0;
}
