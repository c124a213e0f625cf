// Measures a statement for each element of a memory-bound kernel, in five shapes that such kernels have.
//
// run.py runs it twice: at the default level, and at level debug with a filter that no block passes.
#undef NDEBUG // Plain assert is a baseline.

#include "race.cuh"

#include <cassert>
#include <cuda_bf16.h>

using namespace bench;

constexpr unsigned elements = 1U << 26;

#define PROBE(name, ...)                                                                                               \
    struct name {                                                                                                      \
        static __device__ __forceinline__ void at([[maybe_unused]] bool flag, [[maybe_unused]] unsigned i,             \
                                                  [[maybe_unused]] float x, [[maybe_unused]] float y) {                \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    }

PROBE(plain, );
PROBE(off, DEVLOG_DEBUG("element %u: %f gives %f", i, x, y));
PROBE(flagged_printf, if (flag) printf("element %u: %f gives %f\n", i, x, y));
PROBE(expectation, DEVLOG_EXPECT(y < 1e6F, "element %u: %f gives %f", i, x, y));
PROBE(assertion, DEVLOG_ASSERT(y < 1e6F, "element %u: %f gives %f", i, x, y));
PROBE(plain_assertion, assert(y < 1e6F));

// The inputs are small integers, so the results are exact in bfloat16 too.
__host__ __device__ constexpr float input(unsigned i) {
    return static_cast<float>(i % 61);
}

template <class Probe>
__device__ __forceinline__ float apply(bool flag, unsigned i, float x) {
    const float y = 3 * x + 1;
    Probe::at(flag, i, x, y);
    return y;
}

// Each thread takes one element, so whatever a thread does once counts in full.
struct single {
    using element = float;
    static constexpr unsigned threads = 256;
    static constexpr unsigned blocks = elements / threads;

    template <class Probe>
    static __device__ __forceinline__ void run(const float *in, float *out, unsigned n, bool flag) {
        const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n)
            out[i] = apply<Probe>(flag, i, in[i]);
    }
};

// A grid-stride loop.
struct strided {
    using element = float;
    static constexpr unsigned threads = 256;
    static constexpr unsigned blocks = work_blocks * 4;

    template <class Probe>
    static __device__ __forceinline__ void run(const float *in, float *out, unsigned n, bool flag) {
        for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            out[i] = apply<Probe>(flag, i, in[i]);
    }
};

// The same loop, 200 times over. Its threads outlast the tick for which they may trust the level that they have read.
struct lasting {
    using element = float;
    static constexpr unsigned threads = 256;
    static constexpr unsigned blocks = work_blocks / 2;

    template <class Probe>
    static __device__ __forceinline__ void run(const float *in, float *out, unsigned n, bool flag) {
        for (int pass = 0; pass < 200; ++pass) {
            strided::run<Probe>(in, out, n, flag);
            asm volatile("" ::: "memory");
        }
    }
};

// Each thread takes 16 bytes of bfloat16 in a loop. Unrolled, that holds eight copies of the statement. Without the
// pragma, a large statement can stop the compiler from unrolling it, and the values then move to local memory.
template <bool Pragma>
struct packed {
    using element = __nv_bfloat16;
    static constexpr unsigned threads = 512;
    static constexpr unsigned blocks = elements / threads / 8;

    template <class Probe>
    static __device__ __forceinline__ void run(const element *in, element *out, unsigned, bool flag) {
        const unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) * 8;
        uint4 bits = *reinterpret_cast<const uint4 *>(in + first);
        element values[8];
        memcpy(static_cast<void *>(values), &bits, sizeof bits);
        if constexpr (Pragma) {
#pragma unroll
            for (unsigned k = 0; k < 8; ++k)
                values[k] = apply<Probe>(flag, first + k, values[k]);
        } else {
            for (unsigned k = 0; k < 8; ++k)
                values[k] = apply<Probe>(flag, first + k, values[k]);
        }
        memcpy(&bits, values, sizeof bits);
        *reinterpret_cast<uint4 *>(out + first) = bits;
    }
};

template <class Shape, class Probe, class T>
__global__ void map(const T *__restrict__ in, T *__restrict__ out, unsigned n, bool flag) {
    Shape::template run<Probe>(in, out, n, flag);
}

template <class T>
__global__ void fill(T *in) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    in[i] = input(i);
}

template <class T>
__global__ void compare(const T *out, unsigned *wrong) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (static_cast<float>(out[i]) != 3 * input(i) + 1)
        atomicAdd(wrong, 1U);
}

template <class Shape>
class problem {
    using T = typename Shape::element;

  public:
    problem() { fill<<<elements / 256, 256>>>(in); }

    template <class Probe>
    void launch() const {
        map<Shape, Probe><<<Shape::blocks, Shape::threads>>>(in, out, elements, false);
    }

    template <class Probe>
    unsigned launch_and_count_wrong() const {
        CHECK(cudaMemset(out, 0xff, elements * sizeof(T)));
        launch<Probe>();
        compare<<<elements / 256, 256>>>(out, wrong);
        return take_count(wrong);
    }

  private:
    T *in = on_device<T>(elements);
    T *out = on_device<T>(elements);
    unsigned *wrong = on_device<unsigned>(1);
};

template <class Shape>
static void measure(const std::string &shape, int rounds = 11, int launches = 4) {
    const problem<Shape> work;
    race({checked<plain>(work, shape + ".plain"), checked<off>(work, shape + ".off"),
          checked<expectation>(work, shape + ".expectation"), checked<assertion>(work, shape + ".assertion"),
          checked<plain_assertion>(work, shape + ".assert")},
         rounds, launches);
    // This one runs apart, because the driver's work for printf delays the launches around it.
    race({checked<flagged_printf>(work, shape + ".printf")}, rounds, launches);
}

int main() {
    start_quietly();
    measure<single>("single");
    measure<strided>("strided");
    measure<lasting>("lasting", 1, 1);
    measure<packed<true>>("unrolled");
    measure<packed<false>>("packed");
}
