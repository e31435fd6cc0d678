// The only program of a small system. It loads the modules that it is given, has the kernel print
// every task's stack, and then crashes the kernel.
#define _GNU_SOURCE
#include <fcntl.h>
#include <glob.h>
#include <stddef.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    mkdir("/proc", 0755);
    mount("proc", "/proc", "proc", 0, NULL);
    glob_t modules;
    if (glob("/*.ko", 0, NULL, &modules) == 0)
        for (size_t index = 0; index < modules.gl_pathc; index++)
            syscall(SYS_finit_module, open(modules.gl_pathv[index], O_RDONLY), "", 0);
    sleep(1);
    int trigger = open("/proc/sysrq-trigger", O_WRONLY);
    for (const char *request = "ltc"; *request; request++)
        if (write(trigger, request, 1) != 1)
            return 1;
    return 0;
}
