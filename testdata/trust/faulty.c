// A library whose only frame is the faulting one. With -DADDED, another function takes its place.
#ifdef ADDED
int newcomer(int count) {
    int sum = 0;
    for (int step = 0; step < count; step++)
        sum += step * count;
    return sum;
}
#endif

void first_byte(int *target) {
    *target = 1; // @faulty
}
