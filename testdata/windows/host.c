// Calls plugin.dll, which prints the stack in the form of an IREE status.
// When the command line ends in "crash", the plugin faults instead.
#define IMPORT __declspec(dllimport)

IMPORT unsigned short RtlCaptureStackBackTrace(unsigned, unsigned, void **, unsigned *);
IMPORT int GetModuleHandleExA(unsigned, const void *, void **);
IMPORT unsigned GetModuleFileNameA(void *, char *, unsigned);
IMPORT const char *GetCommandLineA(void);
IMPORT void *GetStdHandle(int);
IMPORT int WriteFile(void *, const void *, unsigned, unsigned *, void *);
IMPORT void ExitProcess(unsigned);
IMPORT void plugin_run(void (*)(void));

enum { STANDARD_OUTPUT = -11, BY_ADDRESS_NO_REFERENCE = 6 };

static volatile int steps;

static void put(const char *text) {
    unsigned written;
    for (; *text; text++)
        WriteFile(GetStdHandle(STANDARD_OUTPUT), text, 1, &written, 0);
}

static void put_address(const void *address) {
    char digits[17];
    for (int i = 0; i < 16; i++)
        digits[i] = "0123456789abcdef"[(unsigned long long)address >> (60 - 4 * i) & 15];
    digits[16] = 0;
    put(digits);
}

// Prints the name of the module at an address, with no folder or extension.
static void put_module(const void *address) {
    char path[260], *name = path;
    void *module;
    if (!address || !GetModuleHandleExA(BY_ADDRESS_NO_REFERENCE, address, &module)) {
        put("???");
        return;
    }
    path[GetModuleFileNameA(module, path, sizeof path) - 4] = 0;
    for (char *c = path; *c; c++)
        if (*c == '\\')
            name = c + 1;
    put(name);
}

static void report(void) {
    void *frames[16];
    int count = RtlCaptureStackBackTrace(1, 16, frames, 0);
    put("C:\\src\\windows\\plugin.c:24: INTERNAL; check failed; stack:\r\n");
    for (int i = 0; i < count; i++) {
        put("  0x");
        put_address(frames[i]);
        put(" ");
        put_module(frames[i]);
        put(" <?\?\?>\r\n");
    }
    put("; running the plugin\r\n");
}

int main(void) {
    const char *end = GetCommandLineA();
    while (end[1])
        end++;
    plugin_run(*end == 'h' ? 0 : report); // @host_calls_plugin_run
    steps = 1;
    ExitProcess(0);
}
