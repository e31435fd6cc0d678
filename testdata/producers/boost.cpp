// Prints the stack with the report() of boost_report.cpp.
extern "C" void run(void (*report)());
void report();

static volatile int steps;

int main() {
    run(report); // @boost_calls_run
    steps = 1;
    return 0;
}
