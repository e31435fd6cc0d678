// Four calls. Built with -DADDED, it has one more function, of the same shape as its neighbour.
extern volatile int steps;
void report(void);

#define KEPT __attribute__((noinline))

KEPT static void inner(void) {
    report(); // @inner
    steps = 1;
}

#ifdef ADDED
KEPT void added(void) {
    inner();
    steps = 2;
}
#endif

KEPT void middle(void);

#ifndef ADDED
KEPT void middle(void) {
    inner(); // @middle
    steps = 2;
}

KEPT void spare(void) {
    inner();
    steps = 2;
}
#else
KEPT void middle(void) {
    inner();
    steps = 2;
}
#endif

KEPT void outer(void) {
    middle(); // @outer
    steps = 3;
}

int main(void) {
    outer(); // @main
    return steps;
}
