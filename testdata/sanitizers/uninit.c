#include <stdlib.h>

static volatile int steps;
static int *volatile block;

__attribute__((noinline)) static void decide(void) {
    if (*block) // @uninit_decide
        steps = 1;
}

int main(void) {
    block = malloc(sizeof *block); // @uninit_malloc
    decide(); // @uninit_main
    steps = 2;
    return 0;
}
