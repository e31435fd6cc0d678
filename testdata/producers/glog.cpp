// Faults under glog's signal handler.
namespace google {
void InstallFailureSignalHandler();
}

extern "C" void run(void (*report)());

static volatile int steps;

int main() {
    google::InstallFailureSignalHandler();
    run(nullptr); // @glog_calls_run
    steps = 1;
    return 0;
}
