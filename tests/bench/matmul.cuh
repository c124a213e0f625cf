// A persistent, warp-specialised matrix product for sm_90a: c = a * transpose(b), from bfloat16 to float.
#ifndef DEVLOG_BENCH_MATMUL_CUH
#define DEVLOG_BENCH_MATMUL_CUH

#include "hopper.cuh"
#include "probe.cuh"

namespace bench::matmul {

constexpr int size = 4096; // Of each side of each matrix
constexpr int tile_rows = 128;
constexpr int tile_columns = 256;
constexpr int tile_depth = 64;
constexpr int tiles_down = size / tile_rows;
constexpr int tiles = tiles_down * (size / tile_columns);
constexpr int steps = size / tile_depth;

// One warpgroup loads, and two multiply. They start with 168 registers each, which become 24 + 240 + 240.
constexpr int threads = 384;
constexpr unsigned consumer_warps = 8;

constexpr unsigned stages = 4;
constexpr unsigned a_bytes = tile_rows * tile_depth * 2;
constexpr unsigned stage_bytes = a_bytes + tile_columns * tile_depth * 2;
constexpr unsigned swizzle_bytes = 1024; // The swizzle is of address bits, so tiles are aligned to its period.
constexpr unsigned shared_bytes = swizzle_bytes + stages * (stage_bytes + 16);

__host__ __device__ constexpr int first_row(int tile) {
    return tile % tiles_down * tile_rows;
}

__host__ __device__ constexpr int first_column(int tile) {
    return tile / tiles_down * tile_columns;
}

// Each role counts its turns, through all its tiles. A turn has a stage, and a phase of that stage's two barriers.
struct pipeline {
    unsigned base;

    __device__ unsigned a(unsigned turn) const { return base + turn % stages * stage_bytes; }
    __device__ unsigned b(unsigned turn) const { return a(turn) + a_bytes; }
    __device__ unsigned full(unsigned turn) const { return base + stages * stage_bytes + turn % stages * 16; }
    __device__ unsigned empty(unsigned turn) const { return full(turn) + 8; }
    static __device__ unsigned parity(unsigned turn) { return turn / stages % 2; }
};

template <class Probe>
__device__ __forceinline__ void produce(pipeline pipe, const CUtensorMap *a, const CUtensorMap *b) {
    unsigned turn = 0;
    for (int tile = static_cast<int>(blockIdx.x); tile < tiles; tile += static_cast<int>(gridDim.x)) {
        Probe::in_producer(tile, first_row(tile), first_column(tile));
#pragma unroll 1
        for (int step = 0; step < steps; ++step, ++turn) {
            // A new barrier counts the phase before its first as over, so the first lap doesn't wait.
            Probe::wait(turn % stages, [&] { return hopper::try_wait(pipe.empty(turn), pipe.parity(turn) ^ 1); });
            hopper::arrive_expecting(pipe.full(turn), stage_bytes);
            hopper::copy_box(pipe.a(turn), a, step * tile_depth, first_row(tile), pipe.full(turn));
            hopper::copy_box(pipe.b(turn), b, step * tile_depth, first_column(tile), pipe.full(turn));
        }
    }
}

// `thread` counts the consumers from 0. Each of their warps has 16 rows of the tile.
__device__ __forceinline__ void store_tile(float *c, int tile, int thread, const float (&sums)[128]) {
    float *to = c + (first_row(tile) + thread / 32 * 16 + thread % 32 / 4) * size + first_column(tile) + thread % 4 * 2;
#pragma unroll
    for (int i = 0; i < tile_columns / 8; ++i) {
        *reinterpret_cast<float2 *>(to + i * 8) = {sums[i * 4], sums[i * 4 + 1]};
        *reinterpret_cast<float2 *>(to + i * 8 + 8 * size) = {sums[i * 4 + 2], sums[i * 4 + 3]};
    }
}

template <class Probe>
__device__ __forceinline__ void consume(pipeline pipe, unsigned half, float *c, int rare_step) {
    const int thread = static_cast<int>(threadIdx.x) - 128;
    unsigned turn = 0;
    for (int tile = static_cast<int>(blockIdx.x); tile < tiles; tile += static_cast<int>(gridDim.x)) {
        Probe::around_tile(tile, [&] {
            float sums[128] = {};
            hopper::pin(sums);
#pragma unroll 1
            for (int step = 0; step < steps; ++step, ++turn) {
                Probe::wait(turn % stages, [&] { return hopper::try_wait(pipe.full(turn), pipe.parity(turn)); });
                __syncwarp();
                hopper::begin_batch();
#pragma unroll
                for (unsigned byte = 0; byte < tile_depth * 2; byte += 32)
                    hopper::multiply(sums, hopper::describe(pipe.a(turn) + half * (a_bytes / 2) + byte),
                                     hopper::describe(pipe.b(turn) + byte));
                hopper::commit_batch();
                Probe::in_loop(step == rare_step, tile, step);
                __syncwarp();
                hopper::wait_for_batches<1>();
                if (step > 0 && thread % 32 == 0)
                    hopper::arrive(pipe.empty(turn - 1));
            }
            __syncwarp();
            hopper::wait_for_batches<0>();
            hopper::pin(sums);
            if (thread % 32 == 0)
                hopper::arrive(pipe.empty(turn - 1));
            Probe::with_sums(sums);
            store_tile(c, tile, thread, sums);
            if (thread == 0)
                Probe::after_tile(tile, sums[0]);
        });
    }
}

template <class Probe>
__global__ void __launch_bounds__(threads, 1)
    product(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float *c, int rare_step) {
    extern __shared__ unsigned char shared[];
    const pipeline pipe{(static_cast<unsigned>(__cvta_generic_to_shared(shared)) + swizzle_bytes - 1) &
                        ~(swizzle_bytes - 1)};
    if (threadIdx.x == 0) {
        for (unsigned stage = 0; stage < stages; ++stage) {
            hopper::init_barrier(pipe.full(stage), 1);
            hopper::init_barrier(pipe.empty(stage), consumer_warps);
        }
        hopper::show_barriers_to_copies();
    }
    __syncthreads();

    // The shuffle tells the compiler that a whole warp takes one branch.
    const unsigned warpgroup = __shfl_sync(~0U, threadIdx.x / 128, 0);
    if (warpgroup == 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (threadIdx.x == 0)
            produce<Probe>(pipe, &a, &b);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        consume<Probe>(pipe, warpgroup - 1, c, rare_step);
    }
}

} // namespace bench::matmul

#endif
