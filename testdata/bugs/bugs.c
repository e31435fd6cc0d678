#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline)) static

volatile int steps, largest = INT_MAX, shared;
static atomic_int turn;

KEPT void print_backtrace(void) {
    void *frames[32];
    int count = backtrace(frames, 32);
    fprintf(stderr, "%s:%d: OUT_OF_RANGE; bad size; stack:\n", __FILE__, __LINE__);
    for (int i = 0; i < count; i++) {
        Dl_info info;
        dladdr(frames[i], &info);
        fprintf(stderr, "  0x%016lx %s <?\?\?>\n", (long)frames[i], basename(info.dli_fname));
    }
}

KEPT void size_assert(int holds) {
    if (!holds) print_backtrace();
    steps = 1;
}

KEPT void read_header(void) {
    size_assert(steps > 0); // @header
    steps = 2;
}

KEPT void read_footer(void) {
    size_assert(steps > 1); // @footer
    steps = 3;
}

KEPT void use_freed(void) {
    int *volatile cell = malloc(sizeof(int));
    free(cell);
    steps = *cell; // @freed
}

KEPT void add_one(void) {
    steps = largest + 1; // @overflow
}

// Relaxed accesses put the two writes in order without synchronising them.
KEPT void wait_for(int number) {
    while (atomic_load_explicit(&turn, memory_order_relaxed) != number) sched_yield();
}

KEPT void *worker(void *is_first) {
    wait_for(is_first ? 0 : 1);
    shared = 1; // @race_worker
    atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
    wait_for(2);
    return NULL;
}

KEPT void race(char *is_swapped) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, is_swapped);
    wait_for(is_swapped ? 1 : 0);
    shared = 2; // @race_main
    atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    if (!strcmp(argv[1], "freed")) use_freed();
    if (!strcmp(argv[1], "race")) race(argv[2]);
    if (!strcmp(argv[1], "overflow")) add_one();
    if (!strcmp(argv[1], "header")) read_header();
    if (!strcmp(argv[1], "footer")) read_footer();
    return 0;
}
