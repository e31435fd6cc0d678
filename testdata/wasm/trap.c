// A WebAssembly module whose exports end in a trap.
#define NOINLINE __attribute__((noinline))
#define EXPORT(name) __attribute__((export_name(name)))

__attribute__((import_module("env"), import_name("host"))) void host(void);
volatile int counter;

NOINLINE void poke(int *pointer) {
#ifdef REBUILT
    counter++;
#endif
    counter++;
    *(volatile int *)pointer = 1; // @poke
    counter++;
}

static inline __attribute__((always_inline)) void check(int *pointer) {
    counter++;
    poke(pointer); // @check
    counter++;
}

NOINLINE void middle(int *pointer) {
    counter++;
    check(pointer); // @middle
    counter++;
}

void (*volatile hook)(int *) = middle;

NOINLINE void outer(int *pointer) {
    hook(pointer); // @outer
    counter++;
}

EXPORT("run") void run(void) {
    outer((int *)(counter - 64)); // @run
    counter++;
}

// The host's function calls `run`, so a frame of JavaScript lies among the module's.
EXPORT("detour") void detour(void) {
    host(); // @detour
    counter++;
}
