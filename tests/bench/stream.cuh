// A memory-bound kernel, z = 3x + y, with its set-up and the check of its result.
#ifndef DEVLOG_BENCH_STREAM_CUH
#define DEVLOG_BENCH_STREAM_CUH

#include "harness.cuh"
#include "probe.cuh"

namespace bench::stream {

constexpr int threads = 256;
constexpr int steps = 4;
constexpr int tiles = 16384; // One for each block
constexpr unsigned vectors = tiles * steps * threads;
constexpr unsigned elements = vectors * 4;

template <class Probe>
__global__ void triad(const float4 *__restrict__ x, const float4 *__restrict__ y, float4 *__restrict__ z) {
    const int tile = static_cast<int>(blockIdx.x);
    Probe::around_tile(tile, [&] {
        float last = 0;
#pragma unroll 1
        for (int step = 0; step < steps; ++step) {
            const unsigned i = static_cast<unsigned>(tile * steps + step) * threads + threadIdx.x;
            const float4 a = x[i];
            const float4 b = y[i];
            z[i] = {3 * a.x + b.x, 3 * a.y + b.y, 3 * a.z + b.z, 3 * a.w + b.w};
            Probe::in_loop(a.x < 0, tile, step);
            last = a.x;
        }
        if (threadIdx.x == 0)
            Probe::after_tile(tile, last);
    });
}

static __global__ void fill(float *x, float *y) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = static_cast<float>(i % 1009);
    y[i] = static_cast<float>(i % 4099);
}

static __global__ void compare(const float *z, unsigned *wrong) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (z[i] != static_cast<float>(i % 1009 * 3 + i % 4099))
        atomicAdd(wrong, 1U);
}

class problem {
  public:
    problem() { fill<<<elements / 256, 256>>>(&x->x, &y->x); }

    template <class Probe>
    void launch() const {
        triad<Probe><<<tiles, threads>>>(x, y, z);
    }

    template <class Probe>
    unsigned launch_and_count_wrong() const {
        CHECK(cudaMemset(z, 0xff, elements * sizeof(float)));
        launch<Probe>();
        compare<<<elements / 256, 256>>>(&z->x, wrong);
        return take_count(wrong);
    }

  private:
    float4 *x = on_device<float4>(vectors);
    float4 *y = on_device<float4>(vectors);
    float4 *z = on_device<float4>(vectors);
    unsigned *wrong = on_device<unsigned>(1);
};

} // namespace bench::stream

#endif
