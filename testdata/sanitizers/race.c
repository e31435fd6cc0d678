#include <pthread.h>
#include <sched.h>

int counter; // @race_counter
static int turn;

static inline __attribute__((always_inline)) void bump(void) {
    counter = 1; // @race_bump
}

// Relaxed atomics fix the order of the writes without synchronising them.
static void *worker(void *unused) {
    bump(); // @race_worker
    __atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&turn, __ATOMIC_RELAXED) != 2)
        sched_yield();
    return unused;
}

__attribute__((noinline)) static void reset(void) {
    counter = 2; // @race_reset
    __atomic_store_n(&turn, 2, __ATOMIC_RELAXED);
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0); // @race_create
    while (__atomic_load_n(&turn, __ATOMIC_RELAXED) != 1)
        sched_yield();
    reset(); // @race_main
    pthread_join(thread, 0);
    return 0;
}
