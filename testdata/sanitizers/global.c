static volatile int steps, past_end = 4;
int table[4]; // @global_table

__attribute__((noinline)) static void store(void) {
    table[past_end] = 1; // @global_store
    steps = 1;
}

int main(void) {
    store(); // @global_main
    steps = 2;
    return 0;
}
