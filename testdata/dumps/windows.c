// Faults, and writes a minidump of itself from its exception filter.
#include <windows.h>

#include <dbghelp.h>

static volatile int steps;
static int *volatile nowhere;
static EXCEPTION_POINTERS *fault;
static DWORD faulting_thread;

static DWORD WINAPI write_dump(void *unused) {
    MINIDUMP_EXCEPTION_INFORMATION exception = {faulting_thread, fault, FALSE};
    HANDLE file = CreateFileA("app.dmp", GENERIC_WRITE, 0, 0, CREATE_ALWAYS, 0, unused);
    MiniDumpWriteDump(GetCurrentProcess(), GetCurrentProcessId(), file, MiniDumpNormal, &exception, 0, 0);
    return CloseHandle(file);
}

static LONG WINAPI on_fault(EXCEPTION_POINTERS *pointers) {
    fault = pointers;
    faulting_thread = GetCurrentThreadId();
    WaitForSingleObject(CreateThread(0, 0, write_dump, 0, 0, 0), INFINITE);
    ExitProcess(0);
}

__attribute__((noinline)) void leaf(void) {
    *nowhere = 1; // @windows_leaf
}

__attribute__((noinline)) void large(void) {
    volatile char room[5000];
    room[steps] = 1;
    leaf(); // @windows_large
    steps += room[1];
}

__attribute__((noinline)) void sized(int size) {
    volatile char room[size];
    room[steps] = 1;
    large(); // @windows_sized
    steps += room[1];
}

int main(int count, char **arguments) {
    SetUnhandledExceptionFilter(on_fault);
    sized(100 * count); // @windows_main
    return steps + !arguments;
}
