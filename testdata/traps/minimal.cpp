#include "trace.h"

namespace geo {

struct Grid {
    __attribute__((always_inline)) static void touch() {
        trace(); // @minimal_touch
        steps = 1;
    }

    static void draw(int size);
};

FRAME void Grid::draw(int size) {
    steps += size;
    touch(); // @minimal_draw
    steps = 2;
}

} // namespace geo

int main() {
    geo::Grid::draw(steps); // @minimal_main
    steps = 3;
}
