// A program with no devlog code, which goes on using an image that it has freed. Run it under `devlog run`.
#include <cstdio>

__global__ void brighten(float *out, const float *image, float gain) {
    const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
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
    for (int frame = 1; frame <= 5; ++frame) {
        brighten<<<pixels / 256, 256>>>(out, image, 0.5F * static_cast<float>(frame));
        if (frame == 3)
            cudaFree(image); // The bug: two more frames need it.
    }
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
    return 1;
}
