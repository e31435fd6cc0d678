// A leak and a race in code that a project cannot mend, and so suppresses by function.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

void *volatile cache;
int count;
atomic_int has_counted;

void vendor_cache(void) {
    for (int round = 0; round < 8; round++) cache = malloc(8);
}

void vendor_count(void) {
    count++;
}

static void *work(void *unused) {
    vendor_count();
    // TSan may miss two accesses at the very same time. A relaxed flag parts them, and orders nothing.
    atomic_store_explicit(&has_counted, 1, memory_order_relaxed);
    return unused;
}

int main(void) {
    vendor_cache();
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    while (!atomic_load_explicit(&has_counted, memory_order_relaxed)) {}
    vendor_count();
    pthread_join(worker, NULL);
}
