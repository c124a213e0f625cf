// A million threads fail one assertion. The report folds them into a few lines, with the first ones' values.
#include <devlog/devlog.cuh>

#include <cstdio>

__global__ void gather(float *to, const float *from, unsigned size, unsigned offset) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned index = thread + offset;
    DEVLOG_ASSERT(index < size, "index=%u size=%u", index, size);
    to[thread] = from[index];
}

int main() {
    devlog_start(nullptr);
    constexpr unsigned size = 1 << 20;
    float *data = nullptr;
    cudaMalloc(&data, 2 * size * sizeof(float));
    DEVLOG_LAUNCH(gather, size / 256, 256, 0, nullptr, data, data + size, size, size); // The offset should be 0.
    std::printf("synchronise: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
