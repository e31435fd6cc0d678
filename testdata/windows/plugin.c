// A DLL whose static functions lie after exported ones.
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define EXPORT __declspec(dllexport) NOINLINE

typedef void (*hook)(void);

static volatile int steps;
static volatile int *volatile nowhere;
// An absolute address, so that the DLL has a relocation.
volatile int *volatile counter = &steps;

static void decode(hook report);
static void dispatch(hook report);
static void finish(hook report);

EXPORT void plugin_check(hook report) {
    finish(report); // @plugin_check_calls_finish
    steps = 1;
}

static NOINLINE void finish(hook report) {
    if (report) {
        report(); // @finish_calls_report
        steps = 2;
    } else {
        *nowhere = 1; // @finish_faults
        steps = 3;
    }
}

INLINE void verify(hook report) {
    plugin_check(report); // @verify_calls_plugin_check
    steps = 4;
}

EXPORT void plugin_step(hook report) {
    decode(report); // @plugin_step_calls_decode
    steps = 5;
}

static NOINLINE void decode(hook report) {
    verify(report); // @decode_calls_verify
    steps = 6;
}

EXPORT void plugin_run(hook report) {
    dispatch(report); // @plugin_run_calls_dispatch
    steps = 7;
}

static NOINLINE void dispatch(hook report) {
    plugin_step(report); // @dispatch_calls_plugin_step
    steps = 8;
}
