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
KERNEL(numbers_in_a_loop, for (long i = 0; i < n; ++i) DEVLOG("%d", i))
KERNEL(expectations_in_a_loop, for (long i = 0; i < n; ++i) DEVLOG_EXPECT(text[i] == 0, "%d", i))
KERNEL(
    marks_in_a_loop, for (long i = 0; i < n; ++i) { DEVLOG_MARK("%d", i); })
KERNEL(mark, DEVLOG_MARK("%d", n))
