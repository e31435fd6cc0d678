static volatile int steps, past_end = 8;

__attribute__((noinline)) void fill(char *buffer) {
    buffer[past_end] = 1; // @stack_fill
    steps = 1;
}

__attribute__((noinline)) static void owner(void) { // @stack_owner_start
    char buffer[8] = {0};
    fill(buffer); // @stack_owner
    steps = buffer[0];
}

int main(void) {
    owner(); // @stack_main
    steps = 2;
    return 0;
}
