// The calls that every C and C++ program here goes through.
// Every call is followed by a statement on another line.
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

static volatile int steps;
static volatile int *volatile nowhere;

// Faults on its first instruction.
NOINLINE void poke(volatile int *where) {
    *where = 1; // @poke_faults
    steps = 1;
}

NOINLINE void fail(void (*report)(void)) {
    if (report) {
        report(); // @fail_calls_report
        steps = 2;
    }
    poke(nowhere); // @fail_calls_poke
    steps = 3;
}

INLINE void require(void (*report)(void)) {
    fail(report); // @require_calls_fail
    steps = 4;
}

INLINE void check(void (*report)(void)) {
    require(report); // @check_calls_require
    steps = 5;
}

static NOINLINE void parse(void (*report)(void)) {
    check(report); // @parse_calls_check
    steps = 6;
}

NOINLINE void load(void (*report)(void)) {
    parse(report); // @load_calls_parse
    steps = 7;
}

NOINLINE void work(void (*report)(void)) {
    load(report); // @work_calls_load
    steps = 8;
}

NOINLINE void run(void (*report)(void)) {
    work(report); // @run_calls_work
    steps = 9;
}
