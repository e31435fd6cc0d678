#include "trace.h"

namespace geo {

template <typename T, int N> struct Grid {
    __attribute__((always_inline)) void touch(T) const {
        trace(); // @cpp_touch
        steps = N;
    }

    FRAME void operator()(T value) const {
        steps = value;
        touch(value); // @cpp_operator
        steps = 1;
    }
};

template <typename T>
concept Small = sizeof(T) <= 8;

template <Small T> FRAME void measure(T value) {
    Grid<T, 3>()(value); // @cpp_measure
    steps = 2;
}

template <typename F> FRAME void apply(F function) {
    function(steps); // @cpp_apply
    steps = 3;
}

namespace {
FRAME void survey() {
    auto visit = [](int value) __attribute__((always_inline)) {
        measure<long>(value); // @cpp_lambda
        steps = 4;
    };
    apply(visit); // @cpp_survey
    steps = 5;
}
} // namespace

struct Map {
    FRAME Map() {
        survey(); // @cpp_constructor
        steps = 6;
    }
};

} // namespace geo

int main() {
    geo::Map map; // @cpp_main
    steps = 7;
}
