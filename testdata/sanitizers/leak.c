#include <stdlib.h>

static volatile int steps;
static void *volatile block;

static inline __attribute__((always_inline)) void grab(void) {
    block = malloc(24); // @leak_grab
    block = 0;
}

__attribute__((noinline)) static void lose(void) {
    grab(); // @leak_lose
    steps = 1;
}

int main(void) {
    lose(); // @leak_main
    steps = 2;
    return 0;
}
