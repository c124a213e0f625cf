// One kernel three times: plain, with the two lowest levels, and with every macro.
#include <devlog/devlog.cuh>

#define KERNEL(name, statements)                                                                                       \
    extern "C" __global__ void name(const float *in, float *out, int n) {                                              \
        float sum = 0;                                                                                                 \
        for (int i = threadIdx.x; i < n; i += blockDim.x) {                                                            \
            sum += in[i];                                                                                              \
            statements;                                                                                                \
        }                                                                                                              \
        out[threadIdx.x] = sum;                                                                                        \
    }

// Some arguments have effects, which must go too.
KERNEL(plain, )
KERNEL(low_levels, DEVLOG_DEBUG("%d", i++); DEVLOG("%f", sum))
KERNEL(every_macro, DEVLOG_ERROR("%d", i++); DEVLOG_ASSERT(sum++ > 0, "%d", i); DEVLOG_EXPECT(sum > 0, "%d", i++);
       DEVLOG_MARK("%d", i++); DEVLOG_PROGRESS_ADD("items", i++, n))
