// A program with no devlog code, which goes on using an image that it has freed. Run it under `devlog run`.
#include <cstdio>

__global__ void brighten(float *out, const float *image, float gain) {
    const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
    out[pixel] = gain * image[pixel];
}

int main() {
    constexpr unsigned pixels = 1024 * 1024, strip = 4096;
    float *image = nullptr, *out = nullptr;
    if (cudaMalloc(&image, pixels * sizeof *image) != cudaSuccess ||
        cudaMalloc(&out, pixels * sizeof *out) != cudaSuccess) {
        std::puts("This example needs a GPU.");
        return 0;
    }
    for (unsigned first = 0; first < 5 * strip; first += strip) {
        brighten<<<strip / 256, 256>>>(out + first, image + first, 2.0F);
        if (first == 2 * strip)
            cudaFree(image); // The bug: two more strips need it.
    }
    std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
    return 1;
}
