// Arrays, sequences, structs and the macros that take them. It is both CUDA and plain C++.
#include <devlog/devlog.cuh>

#ifndef __CUDACC_RTC__
#include <array>
#endif

#ifndef __CUDACC__
#define __global__
#define __host__
#define __device__
#endif

namespace geometry {
struct Coord {
    int m, n;
};
} // namespace geometry

template <>
struct devlog::fields<geometry::Coord> {
    static __host__ __device__ auto of(const geometry::Coord &c) { return DEVLOG_FIELDS(c.m, c.n); }
};

// Device code can't take a reference to such a member.
struct tiling {
    static constexpr int rows = 4;
};

__global__ void small_composites(const geometry::Coord *where, short k) {
    const short pair[2] = {k, k};
    DEVLOG("%v %d %d", *where, pair, tiling::rows);
    DEVLOG_MARK("at %v", *where);
}

__global__ void accumulator(const float *in, float *out, const char *name) {
    float sums[64] = {};
    for (int k = 0; in[k] > 0; ++k) {
        DEVLOG_UNROLLED
        for (int i = 0; i < 64; ++i)
            sums[i] += in[i] * in[k];
    }
    DEVLOG("%s %.2f", name, sums);
    if (!DEVLOG_EXPECT_FINITE(sums))
        return;
    DEVLOG_UNROLLED
    for (int i = 0; i < 64; ++i)
        out[i] = sums[i];
}

__global__ void sequences(const double *values, const unsigned char *bytes, unsigned long count, int stride) {
    DEVLOG("%f %x", devlog::span(values, count, stride), devlog::span(bytes, 3));
    DEVLOG_EXPECT_FINITE(devlog::span(values, count));
}

__global__ void tile(const float *scores, int columns) {
    DEVLOG_TILE("scores", scores, tiling::rows, columns, 64);
}

__global__ void failure_with_a_span(const int *row, int n) {
    DEVLOG_DASSERT(n > 0, "row %d", devlog::span(row, 8));
}

__global__ void counted(int n) {
    DEVLOG_ONCE("first");
    for (int k = 0; k < n; ++k) {
        DEVLOG_SPAN("turn %d", k);
        DEVLOG_EVERY(n, "step %d", k);
    }
}

#ifndef __CUDACC_RTC__
__global__ void standard_array(std::array<std::array<int, 2>, 3> pairs, __int128_t wide) {
    DEVLOG("%v %d", pairs, wide);
}
#endif
