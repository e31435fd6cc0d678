// Functions to which gcc gives no linker name once they are inlined.
#include <execinfo.h>

volatile int steps;

extern "C" __attribute__((noinline)) void report() {
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), 2);
    steps = 1;
}

#define INLINED __attribute__((always_inline))

namespace net {
namespace {
template <class Socket> struct Session {
    INLINED void close();
};

template <class Socket> inline void Session<Socket>::close() {
    report(); // @close
    steps = 2;
}
} // namespace

INLINED static inline void drain() {
    auto each = []() INLINED {
        Session<int>().close(); // @each
    };
    each(); // @drain
}

__attribute__((noinline)) void stop() {
    drain(); // @stop
}
} // namespace net

int main() {
    net::stop(); // @scopes_main
    return 0;
}
