#include "trace.h"

#include <string.h>

FRAME void twin_a(void) {
    trace(); // @twin_a
    steps = 1;
}

FRAME void twin_b(void) {
    trace(); // @twin_b
    steps = 1;
}

static void (*volatile pointer)(void) = twin_b;

FRAME static void call_a(void) {
    twin_a(); // @call_a
    steps = 2;
}

FRAME static void call_b(void) {
    twin_b(); // @call_b
    steps = 3;
}

FRAME static void call_pointer(void) {
    pointer(); // @call_pointer
    steps = 4;
}

int main(int argc, char **argv) {
    void (*volatile run)(void) = call_pointer;
    if (argc == 2 && strcmp(argv[1], "a") == 0)
        run = call_a;
    if (argc == 2 && strcmp(argv[1], "b") == 0)
        run = call_b;
    run(); // @folded_main
    steps = 5;
    return 0;
}
