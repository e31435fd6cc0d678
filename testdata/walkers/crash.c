// Faults three calls deep.
#define NOINLINE __attribute__((noinline))
volatile int counter;
int *volatile nowhere;

NOINLINE void poke(int *pointer) {
    counter++;
    *(volatile int *)pointer = 1; // @poke
    counter++;
}

static inline __attribute__((always_inline)) void check(int *pointer) {
#ifdef REBUILT
    counter += counter / 3 + *pointer;
#endif
    poke(pointer); // @check
    counter++;
}

NOINLINE void middle(int *pointer) {
    check(pointer); // @middle
    counter++;
}

NOINLINE void outer(int *pointer) {
    middle(pointer); // @outer
    counter++;
}

int main(void) {
    outer(nowhere); // @main
    return counter;
}
