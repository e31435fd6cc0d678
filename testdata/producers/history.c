// Reads memory that was allocated and freed at the end of the chain.
#include <stdlib.h>

void run(void (*report)(void));

static volatile int steps;
static volatile int *volatile block;

static void misuse(void) {
    void *fresh = malloc(8); // @misuse_calls_malloc
    block = fresh;
    free(fresh); // @misuse_calls_free
    steps = 1;
    steps = *block; // @misuse_reads
}

int main(void) {
    run(misuse); // @history_calls_run
    steps = 2;
    return 0;
}
