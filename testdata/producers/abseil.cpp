// Faults under Abseil's signal handler.
#include <absl/debugging/failure_signal_handler.h>
#include <absl/debugging/stacktrace.h>
#include <absl/debugging/symbolize.h>
#include <ucontext.h>

extern "C" void run(void (*report)());

static volatile int steps;

// Debian builds Abseil without the frame pointers that its own unwinder needs
// to get out of the handler, so this one starts from the interrupted frame.
static int unwind(void **pcs, int *sizes, int, int, const void *context, int *dropped) {
    const int depth = 6;
    auto frame = (void **)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RBP];
    for (int i = 0; i < depth; i++) {
        auto next = (void **)frame[0];
        pcs[i] = frame[1];
        sizes[i] = i + 1 < depth ? (next - frame) * sizeof *frame : 0;
        frame = next;
    }
    *dropped = 0;
    return depth;
}

int main(int, char **argv) {
    absl::InitializeSymbolizer(argv[0]);
    absl::SetStackUnwinder(unwind);
    absl::InstallFailureSignalHandler({});
    run(nullptr); // @abseil_calls_run
    steps = 1;
    return 0;
}
