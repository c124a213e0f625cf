// Large real kernels, and every kind of access, for comparing devlog's readers with nvdisasm. They are never run.
#include <cooperative_groups.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cassert>

// Only the instructions matter here, so types are mixed freely and values mean nothing.
// NOLINTBEGIN(bugprone-narrowing-conversions,bugprone-signed-char-misuse,cert-str34-c,clang-analyzer-core.*)

__global__ void sort(unsigned *keys, double *values, int count) {
    using Load = cub::BlockLoad<unsigned, 128, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<unsigned, 128, 8, double>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
    } storage;
    unsigned own_keys[8];
    double own_values[8];
    Load(storage.load).Load(keys + blockIdx.x * 1024, own_keys, count, 0U);
    cub::LoadDirectBlocked(threadIdx.x, values + blockIdx.x * size_t{1024}, own_values);
    __syncthreads();
    Sort(storage.sort).Sort(own_keys, own_values);
    cub::StoreDirectBlockedVectorized(threadIdx.x, keys, own_keys);
    cub::StoreDirectStriped<128>(threadIdx.x, values - count, own_values, count);
}

cudaError_t scan(void *scratch, size_t &bytes, const long *in, long *out, int count) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count);
}

__global__ void multiply(const half *a, const half *b, float *c, int depth) {
    using namespace nvcuda::wmma;
    __shared__ __align__(16) half tile[256];
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < depth; k += 16) {
        __pipeline_memcpy_async(tile + 8 * threadIdx.x, a + k * depth + 8 * threadIdx.x, 16);
        __pipeline_memcpy_async(tile + 2 * threadIdx.y + 64, b + k + 1000, 4);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(k), "l"(b - k), "r"(depth));
        __pipeline_commit();
        __pipeline_wait_prior(0);
        load_matrix_sync(left, tile, 16);
        load_matrix_sync(right, b + k, depth);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c, sum, depth, mem_row_major);
}

template <typename T>
__device__ __forceinline__ T update(T *at, T value) {
    atomicAdd(at - 3, value);
    return atomicAdd(at + threadIdx.x, value) + at[blockIdx.y];
}

template <typename T>
__device__ __forceinline__ T exchange(T *at, T value) {
    atomicMax(at + value, value);
    return update(at, value) + atomicCAS(at + 5, value, T(1)) + atomicExch(at + threadIdx.y + 7, value);
}

__device__ __noinline__ long anywhere(char *at, int depth) {
    assert(depth < 100);
    *reinterpret_cast<short *>(at - 2) = *at;
    *reinterpret_cast<int4 *>(at + 32) = *reinterpret_cast<int4 *>(at + 16 * depth);
    return exchange(reinterpret_cast<int *>(at), depth) + exchange(reinterpret_cast<unsigned long long *>(at), 2ULL) +
           update(reinterpret_cast<float *>(at), 1.0F) + update(reinterpret_cast<double *>(at), 1.0) +
           (depth > 0 ? anywhere(at + 64, depth - 1) / depth : 0);
}

__global__ void accesses(unsigned long long *longs, int *ints, float *floats, double *doubles, half2 *pairs,
                         unsigned char *bytes, size_t stride, int n) {
    __shared__ unsigned long long common[512];
    short own[64];
    for (size_t i = threadIdx.x; i < stride; i += blockDim.x * gridDim.x)
        own[i % 64] = bytes[i * stride + n] + static_cast<signed char>(bytes[n - 9]) + ints[i * 3 + blockIdx.z];
    char *somewhere = n > 1 ? reinterpret_cast<char *>(common) : reinterpret_cast<char *>(n > 0 ? own : (short *)ints);
    longs[n] = exchange(longs, 1ULL) + exchange(common, 2ULL) + anywhere(somewhere, n) + own[n];
    ints[-n] = exchange(ints, n) + exchange(reinterpret_cast<int *>(common), n) + __reduce_add_sync(~0U, n);
    floats[stride] = update(floats, sinf(floats[1])) + update(reinterpret_cast<float *>(common), 1.0F);
    doubles[threadIdx.z] = update(doubles, sqrt(doubles[2]) / n);
    pairs[0] = atomicAdd(pairs + n, pairs[1]);
    cooperative_groups::this_grid().sync();
    if (__syncthreads_count(ints[threadIdx.x]) == n)
        __trap();
}
// NOLINTEND(bugprone-narrowing-conversions,bugprone-signed-char-misuse,cert-str34-c,clang-analyzer-core.*)
