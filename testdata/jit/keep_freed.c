// Node 20 and 22 free a script's name before they write it to the jitdump.
// With this library preloaded, the name is still there.
void free(void *block) {
    (void)block;
}
