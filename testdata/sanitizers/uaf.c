#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

static volatile int steps;
static int *volatile block;

__attribute__((noinline)) static void acquire(void) {
    block = malloc(16); // @uaf_malloc
    steps = 1;
}

__attribute__((noinline)) static void release(void) {
    free(block); // @uaf_free
    steps = 2;
}

INLINE void peek(void) {
    steps = block[1]; // @uaf_peek
    steps = 3;
}

INLINE void inspect(void) {
    peek(); // @uaf_inspect
    steps = 4;
}

__attribute__((noinline)) static void use(void) {
    inspect(); // @uaf_use
    steps = 5;
}

int main(void) {
    acquire(); // @uaf_main_acquire
    release(); // @uaf_main_release
    use(); // @uaf_main_use
    steps = 6;
    return 0;
}
