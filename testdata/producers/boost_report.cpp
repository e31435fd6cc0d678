// A library of its own, so that the kept program holds none of Boost's inline code.
#include <boost/stacktrace.hpp>
#include <cstdlib>
#include <iostream>

void report() {
    std::cerr << boost::stacktrace::stacktrace();
    std::exit(1);
}
