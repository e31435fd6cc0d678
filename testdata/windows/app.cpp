// A program with no imports that faults seven calls deep.
// Every call is followed by a statement on another line.
#define INLINE static inline __attribute__((always_inline))
// The callee pops its arguments, so on x86 no clean-up follows a call.
#define CALLED __attribute__((noinline)) __stdcall

volatile int steps;
volatile int *volatile nowhere;

#ifdef REBUILT
// Moves all the code below.
extern "C" void CALLED added_later(int n) {
    for (int i = 0; i < n; i++)
        steps = steps * 3 + i;
}
#endif

extern "C" void CALLED poke(volatile int *where) {
    *where = 1; // @poke_faults
    steps = 1;
}

namespace store {

void CALLED fail(int code) {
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

static void CALLED parse_header(int size) {
    check_magic(size * 2); // @parse_header_calls_check_magic
    steps = 5;
}

struct Reader {
    int position;
    void CALLED read(int size);
};

void Reader::read(int size) {
    parse_header(position + size); // @read_calls_parse_header
    steps = 6;
}

Reader reader;

INLINE void open_one(int size) {
    reader.read(size); // @open_one_calls_read
    steps = 7;
}

template <typename T> void CALLED load(T size) {
    open_one(size); // @load_calls_open_one
    steps = 8;
}

} // namespace store

void CALLED run(int size) {
    store::load<int>(size); // @run_calls_load
    steps = 9;
}

#ifdef __MINGW32__
extern "C" void __main() {}
#endif

int main() {
    run(steps); // @main_calls_run
    steps = 10;
    return 0;
}
