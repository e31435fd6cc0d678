// Prints the stack as glibc does, and the process's map if MAPS is set.
#include <execinfo.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

volatile int steps;

void report(void) {
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, 32), 2);
    char text[4096];
    int maps = getenv("MAPS") ? open("/proc/self/maps", O_RDONLY) : -1;
    for (ssize_t size; (size = read(maps, text, sizeof text)) > 0;)
        steps = write(1, text, size);
    _exit(0);
}
