// A native method that calls through a null pointer.
void (*volatile hook)(void);
volatile int calls;

__attribute__((noinline)) void notify(void) {
    hook(); // @null_call
    calls++;
}

void Java_NullCall_run(void) {
    notify(); // @null_call_entry
    calls++;
}
