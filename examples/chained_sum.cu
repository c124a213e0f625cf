// A program with no devlog code, which hangs: each block waits for the one before it, and one never passes its sum on.
#include <cstdio>

constexpr unsigned blocks = 8;
constexpr long long give_up_cycles = 60'000'000'000; // An example shouldn't hold the GPU for ever.

__global__ void chain(volatile int *sums, const int *counts) {
    __shared__ int before;
    const unsigned block = blockIdx.x;
    if (counts[block] == 0)
        return; // The bug: a block with nothing to add must still pass the sum on.
    if (threadIdx.x == 0) {
        const long long deadline = clock64() + give_up_cycles;
        while (sums[block] < 0 && clock64() < deadline) {
        }
        before = sums[block];
    }
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1)
        sums[block + 1] = before + counts[block];
}

int main() {
    const int counts[blocks] = {3, 1, 4, 1, 5, 0, 2, 6};
    int *sums = nullptr, *device_counts = nullptr;
    cudaMalloc(&sums, (blocks + 1) * sizeof *sums);
    cudaMalloc(&device_counts, sizeof counts);
    cudaMemset(sums, 0, sizeof *sums);
    cudaMemset(sums + 1, 0xff, blocks * sizeof *sums);
    cudaMemcpy(device_counts, counts, sizeof counts, cudaMemcpyHostToDevice);
    chain<<<blocks, 128>>>(sums, device_counts);
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
    return 1;
}
