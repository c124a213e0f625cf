// A statement in a loop with no pragma. If the loop is not unrolled, its array moves to the stack.
#include <devlog/devlog.cuh>

#define KERNEL(name, statement)                                                                                        \
    extern "C" __global__ void name(const uint4 *in, uint4 *out) {                                                     \
        uint4 bits = in[threadIdx.x];                                                                                  \
        unsigned short values[8];                                                                                      \
        memcpy(values, &bits, sizeof bits);                                                                            \
        for (int k = 0; k < 8; ++k) {                                                                                  \
            statement;                                                                                                 \
            values[k] *= 3;                                                                                            \
        }                                                                                                              \
        memcpy(&bits, values, sizeof bits);                                                                            \
        out[threadIdx.x] = bits;                                                                                       \
    }

KERNEL(logs, DEVLOG_DEBUG("%d %d", k, values[k]))
KERNEL(expects, DEVLOG_EXPECT(values[k] < 1000, "%d %d", k, values[k]))
