// Faults under LLVM's crash handler. The declarations spare the need for LLVM's headers.
namespace llvm {
struct StringRef {
    const char *data;
    unsigned long length;
};
namespace sys {
void PrintStackTraceOnErrorSignal(StringRef program, bool no_crash_reporting);
}
} // namespace llvm

extern "C" void run(void (*report)());

static volatile int steps;

int main(int, char **argv) {
    llvm::sys::PrintStackTraceOnErrorSignal({argv[0], __builtin_strlen(argv[0])}, false);
    run(nullptr); // @llvm_calls_run
    steps = 1;
    return 0;
}
