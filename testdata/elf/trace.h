#include <execinfo.h>

#define FRAME __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

// A store after a call keeps it from becoming a tail call, and puts its return
// address on another line.
static volatile int steps;

FRAME __attribute__((unused)) static void trace(void) {
    void *pcs[32];
    int depth = backtrace(pcs, 32); // @trace
    steps = 0;
    backtrace_symbols_fd(pcs, depth, 1);
}
