// The sm_90a instructions that the matrix product needs: barriers, tensor copies and wgmma.
#ifndef DEVLOG_BENCH_HOPPER_CUH
#define DEVLOG_BENCH_HOPPER_CUH

#include <cuda.h>

// Barriers and tiles are named by their addresses in shared memory.
namespace hopper {

__device__ __forceinline__ void init_barrier(unsigned barrier, unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ __forceinline__ void show_barriers_to_copies() {
    asm volatile("fence.mbarrier_init.release.cluster;\n"
                 "fence.proxy.async.shared::cta;" ::
                     : "memory");
}

__device__ __forceinline__ void arrive(unsigned barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ __forceinline__ void arrive_expecting(unsigned barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

__device__ __forceinline__ bool try_wait(unsigned barrier, unsigned parity) {
    unsigned done;
    asm volatile("{\n.reg .pred p;\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                 "selp.u32 %0, 1, 0, p;\n}"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return done != 0;
}

__device__ __forceinline__ void copy_box(unsigned to, const CUtensorMap *map, int column, int row, unsigned barrier) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
            to),
        "l"(map), "r"(column), "r"(row), "r"(barrier)
        : "memory");
}

// A tile whose rows are 128 bytes of K, with the 128-byte swizzle: groups of eight rows lie 1024 bytes apart.
__device__ __forceinline__ unsigned long long describe(unsigned tile) {
    return (tile & 0x3ffffU) >> 4 | 1ULL << 16 | (1024ULL >> 4) << 32 | 1ULL << 62;
}

#define HOPPER_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define HOPPER_16(i) HOPPER_4(i), HOPPER_4((i) + 4), HOPPER_4((i) + 8), HOPPER_4((i) + 12)
#define HOPPER_64(i) HOPPER_16(i), HOPPER_16((i) + 16), HOPPER_16((i) + 32), HOPPER_16((i) + 48)

// Starts sums += a * transpose(b), for 64 rows of a, 256 of b, and 16 columns of each.
__device__ __forceinline__ void multiply(float (&sums)[128], unsigned long long a, unsigned long long b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 "
                 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
                 "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
                 "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
                 "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
                 "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, "
                 "%128, %129, 1, 1, 1, 0, 0;"
                 : HOPPER_64(0), HOPPER_64(64)
                 : "l"(a), "l"(b)
                 : "memory");
}

// Keeps the compiler from moving a use of the sums across this point.
__device__ __forceinline__ void pin(float (&sums)[128]) {
    asm volatile("" : HOPPER_64(0), HOPPER_64(64)::"memory");
}

#undef HOPPER_64
#undef HOPPER_16
#undef HOPPER_4

__device__ __forceinline__ void begin_batch() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void commit_batch() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int InFlight>
__device__ __forceinline__ void wait_for_batches() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(InFlight) : "memory");
}

} // namespace hopper

#endif
