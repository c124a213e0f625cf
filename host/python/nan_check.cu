// The kernel that devlog.torch.find_nan runs behind each operator. devlog/torch/_gpu.py packs its parameter.
//
// It reads an operator's outputs once. Only a block that finds a NaN there goes on to read the operator's inputs.
using u32 = unsigned;
using u64 = unsigned long long;

constexpr u32 max_dimensions = 6;
constexpr u32 max_tensors = 8;
constexpr u32 taint_slots = 1024;
constexpr u64 nowhere = ~0ULL;

struct tensor {
    const char *data;
    u64 count;
    u64 infinity; // The bits of an element are a NaN's if, without the sign, they are above these.
    u32 bytes;    // The size of an element: 1, 2, 4 or 8.
    u32 dense;    // Nonzero if the elements fill a range of memory, in any order.
    u64 sizes[max_dimensions];
    u64 strides[max_dimensions];
};
static_assert(sizeof(tensor) == 128);

struct check {
    u64 number;      // The operator's number, from 1. It is never used again in the process.
    u64 first_index; // The outputs' elements are numbered on from this, and from one output to the next.
    u32 outputs; // The outputs come first in `tensors`. With none, the kernel only notes whether an input has a NaN.
    u32 inputs;
    tensor tensors[max_tensors];
};

// The host reads the first three words when the block ends, and then clears them.
__device__ struct {
    u64 maker;                // The first operator that made a NaN, or 0.
    u64 inverted_index;       // The complement of the lowest index at which it made one.
    u64 carrier;              // The first operator that passed a NaN on, or 0.
    u64 tainted[taint_slots]; // The numbers of recent operators that had a NaN among their inputs.
} devlog_nan_state;

template <class Bits>
__device__ bool is_nan(Bits bits, u64 infinity) {
    return static_cast<Bits>(bits & static_cast<Bits>(~Bits{0}) >> 1) > static_cast<Bits>(infinity);
}

// Tests this thread's share of a dense tensor, 16 bytes at a time. Thread `first` also has every `step`th after it.
template <class Bits>
__device__ bool any_in_memory(const tensor &of, u64 first, u64 step) {
    constexpr u32 width = 16 / sizeof(Bits);
    struct alignas(16) vector {
        Bits elements[width];
    };
    const Bits *elements = reinterpret_cast<const Bits *>(of.data);
    const u64 head = min(of.count, (0 - reinterpret_cast<u64>(elements)) % 16 / sizeof(Bits));
    const u64 vectors = (of.count - head) / width;
    bool found = false;
#pragma unroll 4
    for (u64 i = first; i < vectors; i += step) {
        const vector loaded = reinterpret_cast<const vector *>(elements + head)[i];
        for (const Bits bits : loaded.elements)
            found |= is_nan(bits, of.infinity);
    }
    if (first < of.count - vectors * width)
        found |= is_nan(elements[first < head ? first : first + vectors * width], of.infinity);
    return found;
}

// Returns the lowest row-major index of a NaN in this thread's share of a tensor.
template <class Bits>
__device__ u64 first_in_order(const tensor &of, u64 first, u64 step) {
    for (u64 index = first; index < of.count; index += step) {
        u64 offset = 0;
        u64 rest = index;
        for (u32 axis = max_dimensions; rest != 0; rest /= of.sizes[axis]) {
            --axis;
            offset += rest % of.sizes[axis] * of.strides[axis];
        }
        if (is_nan(reinterpret_cast<const Bits *>(of.data)[offset], of.infinity))
            return index;
    }
    return nowhere;
}

__device__ __noinline__ u64 first_nan(const tensor &of, u64 first, u64 step) {
    return of.bytes == 1   ? first_in_order<unsigned char>(of, first, step)
           : of.bytes == 2 ? first_in_order<unsigned short>(of, first, step)
           : of.bytes == 4 ? first_in_order<u32>(of, first, step)
                           : first_in_order<u64>(of, first, step);
}

// Every thread of a block calls this, and all get the same answer.
__device__ bool block_finds_nan(const tensor *tensors, u32 count, u64 first, u64 step) {
    bool found = false;
    for (const tensor *of = tensors; of < tensors + count; ++of) {
        found |= of->dense == 0   ? first_nan(*of, first, step) != nowhere
                 : of->bytes == 1 ? any_in_memory<unsigned char>(*of, first, step)
                 : of->bytes == 2 ? any_in_memory<unsigned short>(*of, first, step)
                 : of->bytes == 4 ? any_in_memory<u32>(*of, first, step)
                                  : any_in_memory<u64>(*of, first, step);
    }
    return __syncthreads_or(found) != 0;
}

extern "C" __global__ void __launch_bounds__(512) devlog_check_nan(const __grid_constant__ check asked) {
    volatile auto &state = devlog_nan_state;
    volatile u64 &tainted = state.tainted[asked.number % taint_slots];
    const tensor *inputs = asked.tensors + asked.outputs;
    const u64 thread = u64{blockIdx.x} * blockDim.x + threadIdx.x;
    const u64 threads = u64{gridDim.x} * blockDim.x;
    if (!block_finds_nan(asked.tensors, asked.outputs != 0 ? asked.outputs : asked.inputs, thread, threads))
        return;
    if (asked.outputs == 0) {
        tainted = asked.number;
        return;
    }
    if (__syncthreads_or(state.maker != 0) != 0 && __syncthreads_or(state.maker != asked.number) != 0)
        return;
    // The block can't wait for the others, so it reads all of the inputs itself.
    if (__syncthreads_or(tainted == asked.number) != 0 ||
        block_finds_nan(inputs, asked.inputs, threadIdx.x, blockDim.x)) {
        tainted = asked.number;
        atomicCAS(&devlog_nan_state.carrier, 0, asked.number);
        return;
    }
    const u64 maker = atomicCAS(&devlog_nan_state.maker, 0, asked.number);
    u64 first_index = asked.first_index;
    for (u32 i = 0; i < asked.outputs && (maker == 0 || maker == asked.number); ++i) {
        const u64 index = first_nan(asked.tensors[i], threadIdx.x, blockDim.x);
        if (index != nowhere)
            atomicMax(&devlog_nan_state.inverted_index, ~(first_index + index));
        first_index += asked.tensors[i].count;
    }
}
