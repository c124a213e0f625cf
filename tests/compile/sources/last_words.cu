// Statements that only one lane runs, while the warp's other lanes wait to go on.
#include <devlog/devlog.cuh>

#define KERNEL(name, ...)                                                                                              \
    extern "C" __global__ void name(float *out, const char *text, long n) {                                            \
        if (threadIdx.x == 0) {                                                                                        \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        out[threadIdx.x * n] = 1;                                                                                      \
    }

KERNEL(number, DEVLOG("%d", n))
KERNEL(string, DEVLOG("%s", text))
KERNEL(expectation, DEVLOG_EXPECT(n == 0, "%d", n))
KERNEL(mark, DEVLOG_MARK("%d", n))
