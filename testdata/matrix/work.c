#include "work.h"

#include <execinfo.h>

static volatile int steps;
static stack deep, shallow;

#ifdef EDITED
#define EDIT() (steps += 3, steps ^= 5)
#else
#define EDIT() ((void)0)
#endif

FRAME __attribute__((noreturn)) static void fail(void) {
    EDIT();
    backtrace(deep, MAX_DEPTH); // @fail
    steps = 9;
    report(deep, shallow);
}

// The call is the last instruction, so its return address is not in give_up.
FRAME static void give_up(void) {
    EDIT();
    fail(); // @give_up
}

FRAME void work_check(void) {
    if (steps >= 0)
        give_up(); // @work_check
    steps = 1;
}

INLINE void scan_inner(void) {
    work_check(); // @scan_inner
    steps = 2;
}

INLINE void scan_middle(void) {
    scan_inner(); // @scan_middle
    steps = 3;
}

INLINE void scan_outer(void) {
    scan_middle(); // @scan_outer
    steps = 4;
}

FRAME static void parse(void) {
    EDIT();
    steps += 5;
    scan_outer(); // @parse
    steps = 6;
}

FRAME void work_run(void) {
    EDIT();
    parse(); // @work_run
    steps = 7;
}

FRAME void work_release(void) {
    EDIT();
    backtrace(shallow, MAX_DEPTH); // @work_release
    steps = 8;
}
