// The JNI library. Every call is followed by a statement on another line.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

static volatile int steps;
static volatile int *volatile nowhere;

// Follows frame pointers through Java code, up to the first frame in the VM.
static NOINLINE void report(void) {
    void *frames[32];
    int count = 0;
    for (void **frame = __builtin_frame_address(0); count < 32; frame = frame[0]) {
        Dl_info info;
        frames[count++] = frame[1];
        if (dladdr(frame[1], &info) && strstr(info.dli_fname, "libjvm"))
            break;
    }
    backtrace_symbols_fd(frames, count, 1);
}

static NOINLINE void fail(int crash) {
    if (crash) {
        *nowhere = 1; // @fail_faults
        steps = 1;
    }
    report(); // @fail_calls_report
    steps = 2;
}

INLINE void require(int crash) {
    fail(crash); // @require_calls_fail
    steps = 3;
}

static NOINLINE void verify(int crash) {
    require(crash); // @verify_calls_require
    steps = 4;
}

static NOINLINE void decode(int crash) {
    verify(crash); // @decode_calls_verify
    steps = 5;
}

static NOINLINE void unpack(int crash) {
    decode(crash); // @unpack_calls_decode
    steps = 6;
}

static NOINLINE void dispatch(int crash) {
    unpack(crash); // @dispatch_calls_unpack
    steps = 7;
}

void Java_demo_jni_Bridge_enter(void *env, void *class, unsigned char crash) {
    dispatch(crash); // @enter_calls_dispatch
    steps = 8;
}
