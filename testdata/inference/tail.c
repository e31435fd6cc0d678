// Each case calls a function that reaches leaf by tail calls alone.
#include "trace.h"

#include <string.h>

void unit_first(void);
void library_first(void);

FRAME void leaf(void) {
    trace(); // @leaf
    steps = 1;
}

FRAME static void chain_second(void) {
    steps = 2;
    leaf(); // @chain_second
}

FRAME static void chain_first(void) {
    steps = 3;
    chain_second(); // @chain_first
}

FRAME static void case_chain(void) {
    chain_first(); // @case_chain
    steps = 4;
}

FRAME static void diamond_last(void) {
    steps = 5;
    leaf(); // @diamond_last
}

FRAME static void diamond_left(void) {
    steps = 6;
    diamond_last(); // @diamond_left
}

FRAME static void diamond_right(void) {
    steps = 7;
    diamond_last(); // @diamond_right
}

FRAME static void diamond_fork(void) {
    if (steps == 8)
        diamond_left(); // @diamond_fork_left
    else
        diamond_right(); // @diamond_fork_right
}

FRAME static void diamond_first(void) {
    steps = 8;
    diamond_fork(); // @diamond_first
}

FRAME static void case_diamond(void) {
    diamond_first(); // @case_diamond
    steps = 9;
}

FRAME static void case_unit(void) {
    unit_first(); // @case_unit
    steps = 10;
}

FRAME static void into_library(void) {
    steps = 11;
    library_first(); // @into_library
}

FRAME static void case_library(void) {
    into_library(); // @case_library
    steps = 12;
}

FRAME static void indirect_target(void) {
    steps = 13;
    leaf(); // @indirect_target
}

static void (*volatile pointer)(void) = indirect_target;

// The direct call is the only path that DWARF names, and is not the one taken.
FRAME static void indirect_fork(void) {
    if (steps == 14)
        leaf(); // @indirect_fork_direct
    else
        pointer(); // @indirect_fork_pointer
}

FRAME static void case_indirect(void) {
    indirect_fork(); // @case_indirect
    steps = 15;
}

FRAME static void case_inlined(void);

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"chain", case_chain},     {"diamond", case_diamond},   {"unit", case_unit},
        {"library", case_library}, {"indirect", case_indirect}, {"inlined", case_inlined},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(); // @tail_main
            steps = 16;
        }
    }
    return 0;
}

INLINE void inlined_inner(void) {
    steps = 17;
    leaf(); // @inlined_inner
}

FRAME static void inlined_outer(void) {
    steps = 18;
    inlined_inner(); // @inlined_outer
}

static void case_inlined(void) {
    inlined_outer(); // @case_inlined
    steps = 19;
}
