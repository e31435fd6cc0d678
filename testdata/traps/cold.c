#include "trace.h"

FRAME __attribute__((cold)) static void complain(void) {
    trace(); // @cold_complain
    steps = 1;
}

INLINE void check(int value) {
    if (value == 1) {
        complain(); // @cold_check
        steps = 2;
    }
}

FRAME void process(int value) {
    steps += value;
    check(value); // @cold_process
    steps = 3;
}

int main(int argc, char **argv) {
    process(argc); // @cold_main
    steps = 4;
    return !argv;
}
