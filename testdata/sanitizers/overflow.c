static volatile int steps, largest = 0x7fffffff;

static inline __attribute__((always_inline)) int add(int a, int b) {
    return a + b; // @overflow_add
}

__attribute__((noinline)) static void total(void) {
    steps = add(largest, 1); // @overflow_total
    steps = 1;
}

int main(void) {
    total(); // @overflow_main
    steps = 2;
    return 0;
}
