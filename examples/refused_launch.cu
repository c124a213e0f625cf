// A launch with too many threads, or too many registers, silently does nothing. The report names the limit it broke.
#include <devlog/devlog.cuh>

#include <cstdio>

constexpr int window = 96;

__global__ void clear(float *data) {
    data[threadIdx.x] = 0;
}

// The window stays in registers, and a block can't hold that many for each of 1024 threads.
__global__ void blur(float *data, int passes) {
    float values[window];
#pragma unroll
    for (int i = 0; i < window; ++i)
        values[i] = data[threadIdx.x * window + i];
    for (int pass = 0; pass < passes; ++pass) {
#pragma unroll
        for (int i = 0; i < window; ++i)
            values[i] = (values[i] + values[(i + 1) % window]) / 2;
    }
#pragma unroll
    for (int i = 0; i < window; ++i)
        data[threadIdx.x * window + i] = values[i];
}

int main() {
    devlog_start(nullptr);
    float *data = nullptr;
    cudaMalloc(&data, 1024 * window * sizeof(float));

    DEVLOG_LAUNCH(clear, 1, 2000, 0, nullptr, data);
    std::printf("clear: %s\n", cudaGetErrorName(cudaGetLastError()));

    DEVLOG_LAUNCH(blur, 1, 1024, 0, nullptr, data, 10);
    std::printf("blur: %s\n", cudaGetErrorName(cudaGetLastError()));
    cudaFree(data);
}
