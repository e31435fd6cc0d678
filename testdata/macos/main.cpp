// The outer half of a program that faults seven calls deep.
#include "store.h"

volatile int steps;
store::Reader reader;

// Dead-stripped, so addresses in the object and in the program differ unevenly.
NOINLINE void unused(int n) {
    for (int i = 0; i < n; i++)
        steps = steps * 3 + i;
}

INLINE void open_one(int size) {
    reader.read(size); // @open_one_calls_read
    steps = 7;
}

extern "C" NOINLINE void load(int size) {
    open_one(size); // @load_calls_open_one
    steps = 8;
}

extern "C" NOINLINE void run(int size) {
    load(size); // @run_calls_load
    steps = 9;
}

int main() {
#ifdef REBUILT
    unused(steps);
#endif
    run(steps); // @main_calls_run
    steps = 10;
    return 0;
}
