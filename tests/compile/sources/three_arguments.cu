// Kernels with one three-argument statement.
#include <devlog/devlog.cuh>

__global__ void alone(const unsigned *in) {
    const unsigned *mine = in + threadIdx.x;
    DEVLOG("%u %u %f", mine[0], mine[32], __uint_as_float(mine[64]));
}

__global__ void in_a_streaming_loop(const float4 *x, float4 *y, unsigned n) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        const float4 a = x[i];
        const float4 b = y[i];
        y[i] = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
        if (a.x < 0)
            DEVLOG("x[%u] of %u is %f", i, n, a.x);
    }
}
