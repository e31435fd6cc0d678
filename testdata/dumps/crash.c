// Dies in the way that its argument names, while two other threads wait.
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int steps;
static int *volatile nowhere;
static void (*volatile callback)(int *);
static pthread_barrier_t started;

static inline __attribute__((always_inline)) void store(int *place) {
    *(volatile int *)place = 1; // @store
}

APART void poke(int *place) {
    steps++;
    store(place); // @poke
    steps++;
}

APART void hand_on(int *place) {
    steps++;
    poke(place); // @hand_on
}

APART int descend(int depth);

APART int climb(int depth) {
    int result = descend(depth + 1);
    steps++;
    return result;
}

APART int descend(int depth) {
    int result = steps < 0 ? 0 : climb(depth + 1);
    steps++;
    return result;
}

APART void smash(void) {
    ((void *volatile *)__builtin_frame_address(0))[1] = (char *)hand_on + 4;
    poke(nowhere); // @smash
    steps++;
}

static void on_fault(int number) {
    steps = number;
    abort(); // @on_fault
}

// A function that keeps a frame pointer and writes to its argument, as a JIT compiler would make it.
static void *generate(void) {
#ifdef __aarch64__
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xb900001f};
#else
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x89, 0x07};
#endif
    int rights = PROT_READ | PROT_WRITE | PROT_EXEC;
    return memcpy(mmap(0, 4096, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), code, sizeof code);
}

APART void choose(const char *how) {
    if (!strcmp(how, "handler"))
        signal(SIGSEGV, on_fault);
    if (!strcmp(how, "generated"))
        callback = generate();
    if (!strcmp(how, "null") || callback)
        callback(nowhere); // @call_back
    if (!strcmp(how, "vdso"))
        clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)nowhere); // @ask_time
    if (!strcmp(how, "overflow"))
        descend(0);
    if (!strcmp(how, "smash"))
        smash();
    assert(strcmp(how, "assert")); // @check
    hand_on(nowhere); // @choose
    steps++;
}

static void *idle(void *unused) {
    pthread_barrier_wait(&started);
    while (steps >= 0)
        pause(); // @idle
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    pthread_barrier_init(&started, 0, 3);
    pthread_create(&thread, 0, idle, 0);
    pthread_create(&thread, 0, idle, 0);
    pthread_barrier_wait(&started);
    usleep(20000);
    choose(arguments[count - 1]); // @main
    return steps;
}
