// One kernel of -DSTATEMENTS=10, 40 or 400 statements, which run.py compiles with and without -DWITH_PRINTF.
#ifdef WITH_PRINTF
#include <cstdio>
#define LOG printf
#else
#include <devlog/devlog.cuh>
#define LOG DEVLOG
#endif

// Each statement has a text of its own, and they have five different lists of arguments.
#define FIVE(name)                                                                                                     \
    if (i == 0)                                                                                                        \
        LOG(name " starts\n");                                                                                         \
    value += in[i * stride];                                                                                           \
    if (value < 0)                                                                                                     \
        LOG(name ": in[%d * %ld] makes %f\n", i, stride, value);                                                       \
    i += n;                                                                                                            \
    LOG(name ": thread %d is past %d\n", i, n);                                                                        \
    value *= value;                                                                                                    \
    if (value > 100)                                                                                                   \
        LOG(name ": %d of %d is large: %f\n", i, n, value);                                                            \
    LOG(name " ends with %f\n", value);
#define REPEAT_10(name) FIVE(name "a") FIVE(name "b")
#define REPEAT_40(name) REPEAT_10(name "a") REPEAT_10(name "b") REPEAT_10(name "c") REPEAT_10(name "d")
#define REPEAT_200(name)                                                                                               \
    REPEAT_40(name "a") REPEAT_40(name "b") REPEAT_40(name "c") REPEAT_40(name "d") REPEAT_40(name "e")
#define REPEAT_400(name) REPEAT_200(name "a") REPEAT_200(name "b")
#ifndef STATEMENTS
#define STATEMENTS 10
#endif
#define PASTE(count) REPEAT_##count("step ")
#define REPEAT(count) PASTE(count)

__global__ void many(const float *in, float *out, int n, long stride) {
    int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    float value = 0;
    REPEAT(STATEMENTS)
    out[i] = value;
}
