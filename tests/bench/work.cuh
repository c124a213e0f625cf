// The standard work: 1056 blocks of 256 threads, each call carrying two unsigned and a float.
#ifndef DEVLOG_BENCH_WORK_CUH
#define DEVLOG_BENCH_WORK_CUH

#include "harness.cuh"

#include <devlog/devlog.cuh>

namespace bench {

constexpr unsigned work_blocks = 1056;
constexpr unsigned work_threads = work_blocks * 256;

struct by_devlog {
    __device__ void operator()(unsigned thread, unsigned call, float value) const {
        DEVLOG("work %u call %u value %f\n", thread, call, value);
    }
};

struct by_printf {
    __device__ void operator()(unsigned thread, unsigned call, float value) const {
        printf("work %u call %u value %f\n", thread, call, value);
    }
};

template <class Way>
__global__ void standard_work(Way way, unsigned calls, unsigned lanes) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x % 32 >= lanes)
        return;
#pragma unroll 1
    for (unsigned call = 0; call < calls; ++call)
        way(thread, call, static_cast<float>(thread) * 0.5F + static_cast<float>(call));
}

// Returns how many records it writes.
template <class Way>
double launch_work(Way way, unsigned calls, unsigned lanes = 32) {
    standard_work<<<work_blocks, 256>>>(way, calls, lanes);
    return work_threads / 32.0 * lanes * calls;
}

// With its default buffer, printf is far slower and drops lines.
inline void give_printf_room() {
    CHECK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, size_t{1} << 30));
}

inline void start(const devlog_options &options) {
    const int status = devlog_start(&options);
    require(status == DEVLOG_OK, std::string("devlog_start: ") + devlog_strerror(status));
}

inline void deliver() {
    synchronise();
    const int status = devlog_flush();
    require(status == DEVLOG_OK, std::string("devlog_flush: ") + devlog_strerror(status));
}

} // namespace bench

#endif
