// Each library's way to print a stack. It is built apart, so that the kept library has none of their code.
#if defined(CPPTRACE)
#include <cpptrace/cpptrace.hpp>
#include <iostream>
extern "C" void report() {
    std::cerr << cpptrace::generate_trace() << std::endl;
    std::exit(1);
}
#elif defined(BACKWARD)
#include <backward.hpp>
backward::SignalHandling handling;
#elif defined(TORCH)
#include <c10/util/Exception.h>
extern "C" void report() { TORCH_CHECK(false, "bad shape"); }
#elif defined(NODE)
extern "C" void napi_fatal_error(const char *, long, const char *, long);
extern "C" void report() { napi_fatal_error("plugin", -1, "gave up", -1); }
#elif defined(POSTGRES)
extern "C" bool errstart(int, const char *);
extern "C" int errbacktrace();
extern "C" int errmsg(const char *, ...);
extern "C" void errfinish(const char *, int, const char *);
extern "C" void report() {
    const int warning = 19;
    errstart(warning, nullptr);
    errmsg("gave up");
    errbacktrace();
    errfinish("report.cpp", 0, "report");
}
#elif defined(WAIT)
#include <unistd.h>
extern "C" void report() { pause(); }
#elif defined(SPIN)
#include <cstdlib>
extern "C" void report() {
    for (long turns = 0; turns < 500000000; turns++)
        asm volatile("");
    _Exit(0);
}
#endif
