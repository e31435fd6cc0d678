// Ends in the way that its argument names.
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int freed(void) {
    int *volatile price = malloc(sizeof *price);
    free(price);
    return *price; // @freed
}

void overflow(void) {
    volatile int total = INT_MAX;
    total += 1; // @overflow
}

int main(int count, char **words) {
    assert(count == 2);
    const char *way = words[1];
    if (strstr(way, "overflow")) overflow();
    if (strstr(way, "freed")) return freed();
    if (strstr(way, "hang")) pause();
    if (strstr(way, "chatty")) {
        for (int line = 0; line < 120; line++) puts("step");
    }
    return strstr(way, "fail") != NULL;
}
