// Every macro, in the places where people put them. It is both CUDA and plain C++.
#define I 1.0  // As <complex.h> has it
#define N 1024 // As many a CUDA program has it
#include <devlog/devlog.cuh>

#ifndef __CUDACC__
#define __global__
#define __host__
#define __device__
#endif

__global__ void levels(int n) {
    const int used_only_here = n * 2;
    if (n > 0)
        DEVLOG_DEBUG("no arguments\n");
    else
        DEVLOG_ERROR("%+08d%%", used_only_here);
}

__global__ void strings(const char *text, int n) {
    DEVLOG_WARN("%s %.*s", "literal", n, text);
}

__global__ void assertion(int i, int n) {
    DEVLOG_ASSERT(i < n, "i=%d n=%d", i, n);
}

__global__ void bare_assertion(const int *pointer) {
    DEVLOG_ASSERT(pointer);
}

__global__ void expectation(int *out, int i, int n) {
    if (!DEVLOG_EXPECT(i < n, "i=%d", i))
        return;
    out[i] = n;
}

__global__ void ignored_expectation(int n) {
    DEVLOG_EXPECT(n > 0);
}

__global__ void marks(const char *role, int n) {
    DEVLOG_MARK("outer");
    for (int i = 0; i < n; ++i) {
        DEVLOG_MARK("%s waits at %d of %d", role, i, n);
    }
}

__global__ void waits(const volatile int *full, int stage) {
    if (stage > 0)
        DEVLOG_WAIT(full[stage] != 0, "full[%d]", stage);
    else
        DEVLOG_WAIT(*full, "the first");
}

__host__ __device__ constexpr int halve(int n) {
    return DEVLOG_EXPECT(n % 2 == 0) ? n / 2 : 0;
}
static_assert(halve(4) == 2);

template <int Rows, int Columns>
struct shape {
    enum { cells = Rows * Columns };
};

__global__ void progress(unsigned long total) {
    DEVLOG_PROGRESS_ADD("rows", 1, total);
    DEVLOG_PROGRESS_ADD("cells", 1, shape<4, 8>::cells);
}

template <class T>
struct holder {
    T value;

    __host__ __device__ void show() const {
        [this] { DEVLOG("%v", value); }();
    }
};

__global__ void in_a_lambda_of_a_template(holder<float> held) {
    held.show();
}

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
cudaError_t launch(holder<double> held) {
    held.show();
    DEVLOG_LAUNCH(levels, 1, 32, 0, nullptr, 7);
    return DEVLOG_LAUNCH(strings, dim3(2, 2), dim3(8, 4), 0, 0, nullptr, 1);
}
#endif
