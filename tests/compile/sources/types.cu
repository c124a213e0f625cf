// Every type that can be logged, and the most arguments. It is both CUDA and plain C++.
#include <devlog/devlog.cuh>

#ifdef WITH_HALVES
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#ifndef __CUDACC__
#define __global__
#define __host__
#define __device__
#endif

enum plain_enum { first };
enum class scoped_enum : unsigned char { second };

// As PyTorch's at::Half is.
struct wrapper {
    unsigned short bits;

    __host__ __device__ operator float() const { return bits; }
#ifdef WITH_HALVES
    __host__ __device__ operator __half() const {
        return __ushort_as_half(bits);
    }
#endif
};

// These are larger than what they convert to, and yet the conversion gives their whole value.
template <class T>
struct handle {
    T id, generation;

    __host__ __device__ operator T() const { return id; }
};

struct proxy {
    const long *array;
    long index;

    __host__ __device__ operator long() const { return array[index]; }
};

struct alignas(16) padded {
    int value;

    __host__ __device__ operator int() const { return value; }
};

struct values {
    bool truth;
    char letter;
    signed char tiny;
    unsigned char byte;
    short small;
    unsigned short small_unsigned;
    int n;
    unsigned field : 3;
    long large;
    unsigned long size;
    long long larger;
    unsigned long long largest;
    volatile int changing;
    plain_enum plain;
    scoped_enum scoped;
    float single;
    double real;
    wrapper wrapped;
    char name[8];
    const float *pointer;
};

__global__ void every_type(values *all) {
    values &v = *all;
    DEVLOG("%d %c %hhd %u %hd %x %i %o %d %zu %lld %X %d %d %d %f %.*g %e %s %p %p", v.truth, v.letter, v.tiny, v.byte,
           v.small, v.small_unsigned, v.n, v.field, v.large, v.size, v.larger, v.largest, v.changing, v.plain, v.scoped,
           v.single, v.n, v.real, v.wrapped, v.name, v.pointer, nullptr);
    DEVLOG(R"(%d %d)", proxy{&v.large, 0}, padded{v.n});
    DEVLOG("%d %d", handle<int>{v.n, 1}, handle<long>{v.large, 1});
    const int n = v.n;
    DEVLOG("%v%v%v%v%v%v%v%v %v%v%v%v%v%v%v%v %v%v%v%v%v%v%v%v %v%v%v%v%v%v%v%v", v.truth, v.letter, v.largest,
           v.scoped, v.single, v.real, v.wrapped, v.name, v.pointer, n, n, n, n, n, n, n, n, n, n, n, n, n, n, n, n, n,
           n, n, n, n, n, n);
#ifdef __CUDACC__
    DEVLOG("%u %u", blockIdx.x, gridDim.y);
    DEVLOG("%v %v %d %f %v %v", threadIdx, blockDim, make_char2(1, 2), make_float4(1, 2, 3, v.single),
           make_double2(v.real, 1), make_ulonglong1(v.largest));
#endif
#ifdef WITH_HALVES
    const __half half = __float2half(v.single);
    const __nv_bfloat16 brain = __float2bfloat16(v.single);
    DEVLOG("%f %f %v %v %v %v", half, brain, half, brain, __halves2half2(half, half), __halves2bfloat162(brain, brain));
#endif
}
