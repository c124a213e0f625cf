// One thread writes just past the end of an array. The hardware lets that pass, so there is no fault for devlog to see.
#include <cstdio>

__global__ void clear(float *data, unsigned size) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index > size) // The bug: it should be >=.
        return;
    data[index] = 0;
}

int main() {
    constexpr unsigned size = 1000;
    float *data = nullptr;
    cudaMalloc(&data, size * sizeof *data);
    clear<<<4, 256>>>(data, size);
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
