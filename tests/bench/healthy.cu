// A program with no bug and no devlog code, which tools.py times under each tool. Its kernel is bound by memory.
#include <chrono>
#include <cstdio>

__global__ void blend(float *out, const float *in) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    out[index] = 0.5F * (out[index] + in[index]);
}

int main() {
    constexpr unsigned size = 1U << 23;
    constexpr int launches = 100;
    float *out = nullptr, *in = nullptr;
    cudaMalloc(&out, size * sizeof *out);
    cudaMalloc(&in, size * sizeof *in);
    cudaMemset(out, 0, size * sizeof *out);
    cudaMemset(in, 0, size * sizeof *in);
    blend<<<size / 256, 256>>>(out, in); // The first launch loads the kernel, and isn't timed.
    cudaDeviceSynchronize();

    const auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < launches; ++launch)
        blend<<<size / 256, 256>>>(out, in);
    const cudaError_t error = cudaDeviceSynchronize();
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    if (error != cudaSuccess) {
        std::puts(cudaGetErrorString(error));
        return 1;
    }
    std::printf("figure us %f\n", taken.count() / launches);
}
