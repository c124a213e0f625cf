// A file of twenty statements, whose compilation run.py times with and without -DWITH_PRINTF.
#ifdef WITH_PRINTF
#include <cstdio>
#define LOG printf
#else
#include <devlog/devlog.cuh>
#define LOG DEVLOG
#endif

#define KERNEL(name)                                                                                                   \
    __global__ void name(const float *in, float *out, int n, long stride) {                                            \
        const int i = blockIdx.x * blockDim.x + threadIdx.x;                                                           \
        if (i == 0)                                                                                                    \
            LOG(#name " starts\n");                                                                                    \
        if (i >= n) {                                                                                                  \
            LOG("thread %d is past %d\n", i, n);                                                                       \
            return;                                                                                                    \
        }                                                                                                              \
        const float value = in[i * stride];                                                                            \
        if (value < 0)                                                                                                 \
            LOG("in[%d * %ld] is %f\n", i, stride, value);                                                             \
        out[i] = value * value;                                                                                        \
        if (out[i] > 100)                                                                                              \
            LOG("%d of %d is large: %f\n", i, n, out[i]);                                                              \
    }

KERNEL(first)
KERNEL(second)
KERNEL(third)
KERNEL(fourth)
KERNEL(fifth)
