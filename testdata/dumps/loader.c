// Copies a file into anonymous memory, and calls the code at the given offset with null pointers.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int rights = PROT_READ | PROT_WRITE | PROT_EXEC;
    char *image = mmap(0, 1 << 20, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count != 3 || read(open(arguments[1], O_RDONLY), image, 1 << 20) <= 0)
        return 1;
    void *entry = image + strtol(arguments[2], 0, 0);
    int result = ((int (*)(void *, void *, void *, void *))entry)(0, 0, 0, 0); // @loader
    return result + 1;
}
