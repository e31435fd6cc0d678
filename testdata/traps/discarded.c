#include "trace.h"

// The linker drops this, and its DWARF then claims the addresses from 0 up.
void dead(void) {
    __asm__ volatile(".fill 8192, 1, 0x90");
    steps = 1;
}

FRAME void live(void) {
    trace(); // @discarded_live
    steps = 2;
}

int main(void) {
    live(); // @discarded_main
    steps = 3;
    return 0;
}
