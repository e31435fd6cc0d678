// What each host loads. It goes through chain.c, and then faults or calls the host's report().
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void run(void (*report)(void));
void report(void) __attribute__((weak));

static volatile int steps;

void enter(void) {
    run(report); // @enter_calls_run
    steps = 1;
}

static void *enter_later(void *seconds) {
    sleep(atoi(seconds));
    enter(); // @thread_calls_enter
    steps = 2;
    return 0;
}

// A server has set up its crash handler by the time that DELAY has passed.
__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    if (getenv("DELAY"))
        pthread_create(&thread, 0, enter_later, getenv("DELAY"));
}
