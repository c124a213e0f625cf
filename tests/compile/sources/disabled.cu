// Every macro, as a library that defines DEVLOG_DISABLE would carry it. It is C++98, and both CUDA and plain C++.
// As a program it exits with 0 if the statements did what they must, and nothing more.
#define N 1024
#include <devlog/devlog.cuh>

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

struct coord {
    int m, n;
    static const int rank = 2;
};

// An older standard can't deduce what `of` returns, and needn't: a statement that is compiled out takes any type.
#if __cplusplus >= 201402L
template <>
struct devlog::fields<coord> {
    static __host__ __device__ auto of(const coord &c) { return DEVLOG_FIELDS(c.m, c.n); }
};
#endif

__host__ __device__ int wrong_results(float zero) {
    int evaluations = 0, polls = 0, wrong = 0;
    const coord only_logged = {1, 2};
    const float values[2][2] = {{1, 2}, {3, 1 / zero}};
    DEVLOG("%v %d %d", only_logged, coord::rank, ++evaluations);
    DEVLOG_DEBUG("no arguments");
    DEVLOG_WARN("%f", values);
    DEVLOG_ERROR("%f", devlog::span(values[0], ++evaluations));
    DEVLOG_TILE("values", values[0], 2, 2, ++evaluations);
    DEVLOG_ONCE("%d", ++evaluations);
    DEVLOG_EVERY(++evaluations, "step");
    DEVLOG_SPAN("%d", ++evaluations);
    DEVLOG_MARK("%d", ++evaluations);
    DEVLOG_ASSERT(++evaluations < 0);
    DEVLOG_DASSERT(++evaluations < 0, "%d", polls);
    DEVLOG_PROGRESS_ADD("rows", ++evaluations, 10);
    DEVLOG_WAIT(++polls == 3, "%d", ++evaluations);
    DEVLOG_EXPECT(polls == 3);
    wrong += DEVLOG_EXPECT(polls != 3, "%d", ++evaluations) ? 1 : 0;
    wrong += DEVLOG_EXPECT_FINITE(values) ? 1 : 0;
    wrong += DEVLOG_EXPECT_FINITE(devlog::span(values[1], 2)) ? 1 : 0;
    wrong += DEVLOG_EXPECT_FINITE(values[0]) && DEVLOG_EXPECT_FINITE(zero) ? 0 : 1;
    return wrong + evaluations;
}

#ifdef __CUDACC__
__global__ void kernel(int *out, float zero) {
    *out = wrong_results(zero);
}

cudaError_t launch(int *out) {
    return DEVLOG_LAUNCH(kernel, 1, dim3(8, 4), 0, 0, out, 0.0F);
}
#else
int main(int count, char **) {
    return wrong_results(static_cast<float>(count - 1));
}
#endif
