// The places where a real kernel can be given statements. A probe derives from this, and hides what it fills in.
#ifndef DEVLOG_BENCH_PROBE_CUH
#define DEVLOG_BENCH_PROBE_CUH

namespace bench {

// Ticks every 4.3 seconds.
__device__ __forceinline__ unsigned slow_clock() {
    unsigned ticks;
    asm volatile("mov.u32 %0, %%globaltimer_hi;" : "=r"(ticks));
    return ticks;
}

struct no_probe {
    // Every thread, in the innermost loop. `rare` is never true, but the compiler can't know that.
    static __device__ __forceinline__ void in_loop(bool /* rare */, int /* tile */, int /* step */) {}

    // Every thread, around its work on a tile.
    template <class Work>
    static __device__ __forceinline__ void around_tile(int /* tile */, Work work) {
        work();
    }

    // Every thread that multiplies, with its part of a finished tile.
    static __device__ __forceinline__ void with_sums(const float (&/* sums */)[128]) {}

    // One thread, when a tile is done.
    static __device__ __forceinline__ void after_tile(int /* tile */, float /* value */) {}

    // The matrix product's producer, which has 24 registers, before it loads a tile.
    static __device__ __forceinline__ void in_producer(int /* tile */, int /* row */, int /* column */) {}

    // Each of the matrix product's waits for a barrier, in the producer and in the consumers. It ends the kernel if the
    // phase never comes. A trap can make ptxas serialise wgmma, and a breakpoint does not.
    template <class Ready>
    static __device__ __forceinline__ void wait(unsigned /* stage */, Ready ready) {
        if (ready())
            return;
        const unsigned start = slow_clock();
        while (!ready())
            if (slow_clock() - start >= 2)
                asm volatile("brkpt;");
    }
};

} // namespace bench

#endif
