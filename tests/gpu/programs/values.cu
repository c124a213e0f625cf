// Arrays, spans, tiles, structs, and the statements that count and time.
#include "support.cuh"

#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <devlog/devlog.cuh>

struct Coord {
    int m, n;
};

template <>
struct devlog::fields<Coord> {
    static __host__ __device__ auto of(const Coord &c) { return DEVLOG_FIELDS(c.m, c.n); }
};

__global__ void log_types(float scale) {
    const int lane = static_cast<int>(threadIdx.x);
    __shared__ float tile[2][4];
    tile[lane][0] = tile[lane][1] = tile[lane][2] = scale * static_cast<float>(lane);
    __syncwarp();
    const Coord where{3, lane};
    const __half halves[3] = {__half(scale), __half(-scale), __half(0.0F)};
    const __nv_fp8_e4m3 small(scale);
    const __int128_t wide = -(static_cast<__int128_t>(lane) << 100);
    DEVLOG("%v %.1f %v %d", where, halves, small, wide);
    if (lane == 0)
        DEVLOG_TILE("scores", &tile[0][0], 2, 3, 4);
}

static void types() {
    CHECK(devlog_start(nullptr));
    log_types<<<1, 2>>>(1.5F);
    finish();
}

__global__ void log_accumulator(float step) {
    float sums[128];
#pragma unroll
    for (unsigned i = 0; i < 128; ++i)
        sums[i] = static_cast<float>((blockIdx.x * blockDim.x + threadIdx.x) * 128 + i) * step;
    DEVLOG("%v", sums);
    sums[77] = threadIdx.x % 32 >= 30 ? sums[77] / (step - 1) : 0;
    DEVLOG_EXPECT_FINITE(sums);
}

static void accumulator() {
    CHECK(devlog_start(nullptr));
    log_accumulator<<<4, 64>>>(1);
    finish();
}

__global__ void count_up(unsigned *numbers) {
    numbers[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x * blockDim.x + threadIdx.x;
}

// Two lanes of each warp log a span that starts at their own index, between records of the whole warp.
__global__ void log_spans(const unsigned *numbers, unsigned count) {
    const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
    DEVLOG("before");
    if (threadIdx.x % 16 == 3)
        DEVLOG("%u", devlog::span(numbers + first, count));
    DEVLOG("after");
}

static unsigned *counted_numbers() {
    constexpr unsigned count = 1 << 16;
    unsigned *numbers = nullptr;
    CHECK(cudaMalloc(&numbers, count * sizeof *numbers));
    count_up<<<count / 256, 256>>>(numbers);
    return numbers;
}

// The argument is the spans' length.
static void spans() {
    CHECK(devlog_start(nullptr));
    log_spans<<<4, 64>>>(counted_numbers(), argument);
    finish();
}

__global__ void log_wild_span(const unsigned *numbers, long stride) {
    DEVLOG("%u then %u", devlog::span(numbers, 3), devlog::span(numbers, 3, stride));
}

static void fault_inside_a_span() {
    CHECK(devlog_start(nullptr));
    log_wild_span<<<1, 1>>>(counted_numbers(), 1L << 36);
    print_outcome();
}

__global__ void assert_with_span(const unsigned *numbers) {
    DEVLOG_ASSERT(numbers[0] != 0, "%u", devlog::span(numbers, 60));
}

static void assertion_with_a_span() {
    CHECK(devlog_start(nullptr));
    assert_with_span<<<1, 32>>>(counted_numbers());
    print_outcome();
}

__global__ void count_threads(unsigned period) {
    DEVLOG_ONCE("once");
    DEVLOG_EVERY(period, "every");
}

static void counted() {
    CHECK(devlog_start(nullptr));
    for (int launch = 0; launch < 3; ++launch)
        count_threads<<<100, 250>>>(1000);
    finish();
}

__global__ void take_time() {
    DEVLOG_SPAN("whole");
    for (unsigned k = 1; k <= 2; ++k) {
        DEVLOG_SPAN("part %u", k);
        pause_us(k * 5000);
        __syncwarp();
    }
}

static void timed() {
    CHECK(devlog_start(nullptr));
    DEVLOG_LAUNCH(take_time, 2, 64, 0, nullptr);
    finish();
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"types", types},
                     {"accumulator", accumulator},
                     {"spans", spans},
                     {"fault_inside_a_span", fault_inside_a_span},
                     {"assertion_with_a_span", assertion_with_a_span},
                     {"counted", counted},
                     {"timed", timed}});
}
