// The benchmark's matrix product, with each macro in its pipelined loop, and with statements in its producer.
#include "../../bench/matmul.cuh"

#include <cstdio>
#include <devlog/devlog.cuh>

#define PRODUCT(name, hook, ...)                                                                                       \
    struct name : bench::no_probe {                                                                                    \
        static __device__ __forceinline__ void hook { __VA_ARGS__; }                                                   \
    };                                                                                                                 \
    template __global__ void bench::matmul::product<name>(const __grid_constant__ CUtensorMap,                         \
                                                          const __grid_constant__ CUtensorMap, float *, int)
#define IN_LOOP(name, statement) PRODUCT(name, in_loop(bool rare, int tile, int step), statement)
#define IN_PRODUCER(name, statement) PRODUCT(name, in_producer(int tile, int row, int column), statement)

#ifdef WITH_PRINTF
IN_LOOP(prints, if (rare) printf("%d %d\n", tile, step));
#else
IN_LOOP(logs, DEVLOG("%d %d %d", rare, tile, step));
IN_LOOP(logs_a_string, if (rare) DEVLOG("%s %d", step > 0 ? "later" : "first", tile));
IN_LOOP(asserts, DEVLOG_ASSERT(!rare, "%d %d", tile, step));
IN_LOOP(expects, DEVLOG_EXPECT(!rare, "%d %d", tile, step));
IN_LOOP(marks, DEVLOG_MARK("%d %d %d", rare, tile, step));
IN_LOOP(progresses, DEVLOG_PROGRESS_ADD("steps", rare + step, tile));
IN_PRODUCER(producer_logs, DEVLOG("tile %d at %d, %d", tile, row, column));
IN_PRODUCER(producer_marks, DEVLOG_MARK("tile %d at %d, %d", tile, row, column));

// This is at the producer's waits and at the consumers'.
struct waits : bench::no_probe {
    template <class Ready>
    static __device__ __forceinline__ void wait(unsigned stage, Ready ready) {
        DEVLOG_WAIT(ready(), "stage %u", stage);
    }
};
template __global__ void bench::matmul::product<waits>(const __grid_constant__ CUtensorMap,
                                                       const __grid_constant__ CUtensorMap, float *, int);
#endif
