INLINE void step(void) {
    trace(); // @relative_step
    steps = 1;
}
