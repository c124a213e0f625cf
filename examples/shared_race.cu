// Warps race in shared memory, for want of a barrier. Nothing faults, and the result may even be right.
#include <cstdio>

constexpr unsigned size = 64;

__global__ void reverse(unsigned *out) {
    __shared__ unsigned tile[size];
    tile[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = tile[size - 1 - threadIdx.x]; // The bug: a __syncthreads() must come before this.
}

int main() {
    unsigned *out = nullptr;
    cudaMalloc(&out, size * sizeof *out);
    reverse<<<1, size>>>(out);
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
