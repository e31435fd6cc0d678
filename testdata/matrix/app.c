#include "work.h"

// A store after each call keeps it from becoming a tail call, and puts its
// return address on another line.
static volatile int steps;

#ifdef EDITED
#define EDIT() (steps += 3, steps ^= 5)
#else
#define EDIT() ((void)0)
#endif

FRAME static void launch(void) {
    EDIT();
    work_run(); // @launch
    steps = 1;
}

FRAME void submit(void) {
    EDIT();
    launch(); // @submit
    steps = 2;
}

INLINE void stage_inner(void) {
    submit(); // @stage_inner
    steps = 3;
}

INLINE void stage_middle(void) {
    stage_inner(); // @stage_middle
    steps = 4;
}

INLINE void stage_outer(void) {
    stage_middle(); // @stage_outer
    steps = 5;
}

FRAME static void prepare(void) {
    steps += 6;
    stage_outer(); // @prepare
    steps = 7;
}

FRAME void dispatch(void) {
    EDIT();
    prepare(); // @dispatch
    steps = 8;
}

FRAME static void start(void) {
    steps *= 9;
    dispatch(); // @start
    steps = 10;
}

int main(void) {
    EDIT();
    work_release(); // @main_release
    steps = 11;
    start(); // @main
    steps = 12;
    return 0;
}
