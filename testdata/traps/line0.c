#include "trace.h"

FRAME void report(int code) {
    trace(); // @line0_report
    steps = code;
}

// clang merges the two calls into one, which then has no line.
FRAME void choose(int which) {
    if (which) {
        steps += 1;
        report(3);
    } else {
        steps *= 7;
        report(5);
    }
    steps = 2;
}

int main(void) {
    choose(steps); // @line0_main
    steps = 3;
    return 0;
}
