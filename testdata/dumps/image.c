// Code without a runtime, for loader.c. Each function has a frame of another shape.
#define APART __attribute__((noinline))

APART void image_leaf(volatile int *place) {
    *place = 1; // @image_leaf
}

APART int image_large(volatile int *place, int index) {
    volatile char room[2000];
    room[index] = 1;
    image_leaf(place); // @image_large
    return room[1];
}

APART int image_saving(volatile int *place, int one, int other) {
    int result = image_large(place, one); // @image_saving
    return result * one + other;
}

APART int image_plain(volatile int *place) {
    int result = image_saving(place, !place, !place + 2); // @image_plain
    return result + 1;
}

int start(volatile int *place) {
    int result = image_plain(place); // @image_start
    return result + 2;
}
