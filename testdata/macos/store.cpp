// The inner half of a program that faults seven calls deep.
#include "store.h"

volatile int *volatile nowhere;

extern "C" NOINLINE void poke(volatile int *where) {
    *where = 1; // @poke_faults
    steps = 1;
}

namespace store {

NOINLINE void fail(int code) {
    steps = code;
    poke(nowhere); // @fail_calls_poke
    steps = 2;
}

INLINE void require(int code) {
    fail(code); // @require_calls_fail
    steps = 3;
}

INLINE void check_magic(int magic) {
    require(magic + 1); // @check_magic_calls_require
    steps = 4;
}

static NOINLINE void parse_header(int size) {
    check_magic(size * 2); // @parse_header_calls_check_magic
    steps = 5;
}

void Reader::read(int size) {
    parse_header(position + size); // @read_calls_parse_header
    steps = 6;
}

} // namespace store
