// Fails the check that its argument counts to, and prints its stack if that aborts.
#include <assert.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

void report(void);
extern volatile int steps;

static void on_abort(int number) {
    report();
}

__attribute__((noinline)) static void check(int which) {
    assert(which != 1); // @first_check
    assert(which != 2); // @second_check
    assert(which != 3 && // @long_check
           which != 30);
    steps = INT_MAX - 3 + which; // @overflow
}

int main(int count, char **words) {
    signal(SIGABRT, on_abort);
    check(atoi(words[1])); // @checks_main
    return steps == 0;
}
