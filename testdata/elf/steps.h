INLINE void inner(void) {
    trace(); // @inner
    steps = 1;
}

INLINE void middle(void) {
    inner(); // @middle
    steps = 2;
}
