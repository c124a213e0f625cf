// Sets up the matrix product, launches it, and checks every element of its result.
#ifndef DEVLOG_BENCH_MATMUL_PROBLEM_CUH
#define DEVLOG_BENCH_MATMUL_PROBLEM_CUH

#include "harness.cuh"
#include "matmul.cuh"

namespace bench::matmul {

constexpr unsigned elements = size * size;

// Elements of a, then of b. They are small integers, so that every order of adding gives exactly the same sum.
__device__ inline int input(unsigned index) {
    const unsigned mixed = index * 0x9e3779b1U;
    return static_cast<int>((mixed ^ mixed >> 15) * 0x85ebca6bU >> 29) - 4;
}

static __global__ void fill(unsigned short *inputs) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    inputs[index] = static_cast<unsigned short>(__float_as_uint(static_cast<float>(input(index))) >> 16);
}

static __global__ void multiply_slowly(float *expected) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = 0;
    for (unsigned k = 0; k < size; ++k)
        sum += input(index / size * size + k) * input(elements + index % size * size + k);
    expected[index] = static_cast<float>(sum);
}

static __global__ void compare(const float *c, const float *expected, unsigned *wrong) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (c[index] != expected[index])
        atomicAdd(wrong, 1U);
}

inline bool is_supported() {
    int major = 0;
    return cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) == cudaSuccess && major == 9;
}

class problem {
  public:
    problem() {
        unsigned short *inputs = on_device<unsigned short>(2 * elements);
        fill<<<2 * elements / 256, 256>>>(inputs);
        multiply_slowly<<<elements / 256, 256>>>(expected);
        synchronise();
        a = map_of(inputs, tile_rows);
        b = map_of(inputs + elements, tile_columns);
        CHECK(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
    }

    template <class Probe>
    void launch() const {
        CHECK(cudaFuncSetAttribute(product<Probe>, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
        product<Probe><<<blocks, threads, shared_bytes>>>(a, b, c, -1);
    }

    template <class Probe>
    unsigned launch_and_count_wrong() const {
        CHECK(cudaMemset(c, 0xff, elements * sizeof(float)));
        launch<Probe>();
        compare<<<elements / 256, 256>>>(c, expected, wrong);
        return take_count(wrong);
    }

  private:
    static CUtensorMap map_of(void *matrix, unsigned box_rows) {
        // Asking the runtime for it lets the program start, and say so, where there is no driver.
        void *encode = nullptr;
        CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault));
        const cuuint64_t shape[] = {size, size};
        const cuuint64_t row_bytes[] = {size * 2};
        const cuuint32_t box[] = {tile_depth, box_rows};
        const cuuint32_t element_steps[] = {1, 1};
        CUtensorMap map;
        const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
            &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, matrix, shape, row_bytes, box, element_steps,
            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
        require(status == CUDA_SUCCESS, "cuTensorMapEncodeTiled gave " + std::to_string(status));
        return map;
    }

    CUtensorMap a, b;
    float *c = on_device<float>(elements);
    float *expected = on_device<float>(elements);
    unsigned *wrong = on_device<unsigned>(1);
    int blocks = 0;
};

} // namespace bench::matmul

#endif
