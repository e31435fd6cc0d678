void entry_b(void);

static volatile int steps;

__attribute__((noinline)) static void helper(void) {
    entry_b(); // @statics_helper_a
    steps = 1;
}

void entry(void) {
    helper(); // @statics_entry_a
    steps = 2;
}
