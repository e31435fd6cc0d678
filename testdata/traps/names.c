#include "trace.h"

// As C++ types, these names would demangle to float and int.
FRAME void f(void) {
    trace(); // @names_f
    steps = 1;
}

FRAME void i(void) {
    f(); // @names_i
    steps = 2;
}

int main(void) {
    i(); // @names_main
    steps = 3;
    return 0;
}
