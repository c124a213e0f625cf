// A program with no devlog code, which goes on using an image that it has freed. Run it under `devlog run`.
#include <cstdio>

__global__ void brighten(float *out, const float *image, unsigned row, float gain) {
    const unsigned pixel = 1024 * row + blockIdx.x * blockDim.x + threadIdx.x;
    out[pixel] = gain * image[pixel];
}

int main() {
    constexpr unsigned pixels = 1024 * 1024;
    float *image = nullptr, *out = nullptr;
    if (cudaMalloc(&image, pixels * sizeof *image) != cudaSuccess ||
        cudaMalloc(&out, pixels * sizeof *out) != cudaSuccess) {
        std::puts("This example needs a GPU.");
        return 0;
    }
    for (unsigned row = 0; row < 5; ++row) {
        brighten<<<4, 256>>>(out, image, row, 1.5F);
        if (row == 2)
            cudaFree(image); // The bug: two more rows need it.
    }
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
    return 1;
}
