// Three kernels run in a loop, and the error surfaces long after its cause. The report names the launch that died.
#include <devlog/devlog.cuh>

#include <cstdio>

__global__ void fill(int *data) {
    data[threadIdx.x] = 1;
}

__global__ void scatter(int *data, unsigned round) {
    const unsigned to = threadIdx.x + 6 - round; // The bug: this wraps in round 7.
    if (threadIdx.x == 0)
        DEVLOG("round %u: storing at %u", round, to);
    __syncthreads();
    data[to] = 2;
}

__global__ void scale(int *data) {
    data[threadIdx.x] *= 3;
}

int main() {
    devlog_start(nullptr);
    int *data = nullptr;
    cudaMalloc(&data, 512 * sizeof(int));
    for (unsigned round = 1; round <= 10; ++round) {
        DEVLOG_LAUNCH(fill, 1, 256, 0, nullptr, data);
        DEVLOG_LAUNCH(scatter, 1, 256, 0, nullptr, data, round);
        DEVLOG_LAUNCH(scale, 1, 256, 0, nullptr, data);
    }
    std::printf("synchronise: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
