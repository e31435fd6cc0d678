// Two kernels, each of which starts at address 0 of its own section.
extern "C" __global__ void fill(int *values) {
    values[threadIdx.x] = 7; // @fill
}

extern "C" __global__ void scale(float *values, float factor) {
    values[threadIdx.x] *= factor; // @scale
}
