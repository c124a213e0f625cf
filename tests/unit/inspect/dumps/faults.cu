// Kernels that fault or hang in known places. make_dumps.py runs one case at a time, and keeps its core dump.
// A comment "at NAME" marks the line that case NAME must be traced to. The program prints its allocations, so
// that tests know the true answer. The cases full_fault and full_hang fill the GPU, and are too large to keep.
#include <cuda_pipeline.h>

#include <cassert>
#include <cstdio>
#include <string>
#include <vector>

constexpr int COUNT = 1 << 19;   // The elements of each array, which then fills one 2 MiB page.
constexpr int FAR = -(1 << 30);  // An index that no allocation holds.
constexpr int GUILTY = 128 + 77; // Block 1, thread 77, in blocks of 128.

__device__ int me() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ bool in_time(unsigned long long start_ns, unsigned long long *now_ns) {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*now_ns));
    return *now_ns - start_ns < 20'000'000'000;
}

__device__ void spin(const volatile int *flag) {
    unsigned long long start_ns, now_ns;
    in_time(0, &start_ns);
    while (*flag == 0 && in_time(start_ns, &now_ns)) { // at spin
    }
}

__global__ void load(int *out, const int *in, const int *index) {
    out[me()] = in[index[me()]] + 1; // at load
}

__global__ void store(int *out, const int *in, const int *index) {
    const int at = index[me()];
    out[at] = 1; // at store
    __threadfence();
    __syncthreads();
    out[me()] = in[me()] + at;
}

__global__ void store_and_spin(int *out, const int *in, const int *index) {
    out[index[me()]] = 1; // at store_and_spin
    spin(in);
}

// Thread 70 holds a wild address too, but never uses it.
__global__ void guarded(int *out, const int *in, const int *index) {
    const int *from = in + (threadIdx.x == 70 ? FAR / 2 : index[me()]);
    int value = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 70; @p ld.global.u32 %0, [%1];}" // at guarded
                 : "+r"(value)
                 : "l"(from), "r"(threadIdx.x));
    out[me()] = value;
}

__global__ void early_exit(int *out, const int *in, const int *index) {
    if (threadIdx.x > 80)
        return;
    out[me()] = in[index[me()]]; // at early_exit
}

// Threads 77 to 79 each go to a page of their own.
__global__ void several(int *out, const int *in, const int *) {
    out[me()] = in[me() >= GUILTY && me() < GUILTY + 3 ? FAR - me() * COUNT : 0]; // at several
}

__global__ void window(int *out, const int *, const int *index) {
    __shared__ int tile[1];
    int *to = index[me()] == FAR ? tile : out;
    asm volatile("st.global.u32 [%0], 1;" ::"l"(to)); // at window
}

struct Batch {
    long stride;
    int *out;
    const int *in;
};

__global__ void structure(const int *index, Batch batch) {
    batch.out[me()] = batch.in[index[me()] * batch.stride + 3]; // at structure
}

__global__ void store_and_exit(int *out, const int *, const int *index) {
    out[index[me()]] = 1; // at store_and_exit
}

__global__ void atomic(int *out, int *in, const int *index) {
    out[me()] = atomicAdd(&in[index[me()]], 2); // at atomic
}

__global__ void misaligned(int *out, const char *in, const int *index) {
    out[me()] = *reinterpret_cast<const int *>(in + 4 * me() + (index[me()] == FAR)); // at misaligned
}

__global__ void shared(int *out, const int *, const int *index) {
    __shared__ int tile[128];
    tile[index[me()] == FAR ? 20000 : threadIdx.x] = me(); // at shared
    __syncthreads();
    out[me()] = tile[127 - threadIdx.x];
}

__global__ void local(int *out, const int *in, const int *index) {
    int own[512];
    for (int i = 0; i < 512 + in[0]; i++)
        own[i] = in[i];
    out[me()] = own[index[me()] == FAR ? -20000 : in[me()]]; // at local
}

__global__ void assertion(int *out, const int *, const int *index) {
    assert(index[me()] >= 0); // at assertion
    out[me()] = 1;
}

__global__ void trap(int *out, const int *, const int *index) {
    if (index[me()] == FAR)
        __trap(); // at trap
    out[me()] = 1;
}

__device__ __forceinline__ int fetch(const int *from, int at) {
    return __ldg(from + at); // at inlined
}

__device__ __forceinline__ int twice(const int *from, int at) {
    return 2 * fetch(from, at); // at twice
}

__global__ void inlined(int *out, const int *in, const int *index) {
    out[me()] = twice(in, index[me()]); // at inlined_kernel
}

__device__ __noinline__ int inner(const int *from, int at) {
    return from[at] * 3; // at called
}

__device__ __noinline__ int outer(const int *from, int at) {
    return inner(from, at) + at; // at outer
}

__global__ void called(int *out, const int *in, const int *index) {
    out[me()] = outer(in, index[me()]); // at called_kernel
}

__device__ __noinline__ void check(int at) {
    assert(at != FAR && "no such row"); // at called_assertion
}

__global__ void called_assertion(int *out, const int *, const int *index) {
    check(index[me()]); // at called_assertion_kernel
    out[me()] = 1;
}

__global__ void plane(int *out, const int *in, const int *index) {
    const int i = (blockIdx.y * gridDim.x + blockIdx.x) * 128 + threadIdx.y * blockDim.x + threadIdx.x;
    out[i] = in[index[i]]; // at plane
}

__global__ void divergent(int *out, const int *in, const int *index) {
    const int at = index[me()];
    if (threadIdx.x % 2 == 1) {
        out[me()] = in[at] + __popc(__activemask()); // at divergent
    } else {
        for (int i = 0; i < at; i++)
            atomicAdd(out, i);
    }
    __syncthreads();
    out[me() + 1024] = at;
}

__global__ void loop(int *out, const int *in, const int *index) {
    int sum = 0;
#pragma unroll 1
    for (int i = threadIdx.x; i < 4096 + blockIdx.x; i += blockDim.x)
        sum += blockIdx.x == 1 ? in[index[i]] : 0; // at loop
    out[me()] = sum;
}

__global__ void store_loop(int *out, const int *, const int *index) {
#pragma unroll 1
    for (int i = threadIdx.x; i < 4096 && blockIdx.x == 1; i += blockDim.x)
        out[index[i]] = i; // at store_loop
}

__global__ void uniform(int *out, const int *in, const int *) {
    out[me()] = in[blockIdx.x] + 1; // at uniform
}

__global__ void wide(int *out, const int *in, const int *index) {
    const int4 four = reinterpret_cast<const int4 *>(in)[index[me()]]; // at wide
    out[me()] = four.x + four.y * four.z + four.w;
}

__global__ void copy_async(int *out, const int *in, const int *index) {
    __shared__ int tile[128];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[index[me()]], sizeof(int)); // at copy_async
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[me()] = tile[threadIdx.x];
}

__device__ __noinline__ float descend(float x, int depth) { // at recursion
    return depth == 0 ? x : x + depth * __frcp_rn(descend(x + 1, depth - 1));
}

__global__ void recursion(int *out, const int *, const int *index) {
    out[me()] = static_cast<int>(descend(1, index[me()] == FAR ? 2000 : 2));
}

__global__ void bystander(const int *in) {
    spin(in);
}

__global__ void barrier(int *out, const int *in, const int *) {
    if (blockIdx.x == 1 && threadIdx.x / 32 == 2)
        spin(in);    // at barrier_spin
    __syncthreads(); // at barrier
    out[me()] = 1;
}

__global__ void one_lane(int *out, const int *in, const int *) {
    if (threadIdx.x == 0)
        spin(in);    // at one_lane_spin
    __syncthreads(); // at one_lane
    out[me()] = 1;
}

__global__ void crowd(int *out, const int *in, const int *index) {
    if (blockIdx.x == gridDim.x - 1)
        out[me()] = in[index[threadIdx.x]]; // at crowd
    spin(in);
}

__global__ void gives_up(int *out, const int *in, const int *) {
    for (const long long start = clock64(); me() / 32 == 6 && *static_cast<const volatile int *>(in) == 0;) {
        if (clock64() - start > 10'000'000)
            __trap(); // at gives_up
    }
    __syncthreads(); // at never_passed
    out[me()] = 1;
}

static int *allocate() {
    int *array = nullptr;
    cudaMalloc(&array, COUNT * sizeof(int));
    cudaMemset(array, 0, COUNT * sizeof(int));
    std::printf("live %p %zu\n", static_cast<void *>(array), COUNT * sizeof(int));
    return array;
}

int main(int, char **arguments) {
    const std::string name = arguments[1];
    int *out = allocate(), *in = allocate(), *index = allocate();
    std::vector<int> indices(4096);
    for (size_t i = 0; i < indices.size(); i++)
        indices[i] = static_cast<int>(i % 128);
    indices[GUILTY] = FAR;
    cudaMemcpy(index, indices.data(), indices.size() * sizeof(int), cudaMemcpyHostToDevice);
    std::printf("host %p %zu\n", static_cast<void *>(indices.data()), indices.size() * sizeof(int));
    std::fflush(stdout);

    int multiprocessors = 0;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    cudaStream_t stream, other;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaDeviceSynchronize();

#define CASE(kernel)                                                                                                   \
    if (name == #kernel)                                                                                               \
    kernel<<<2, 128, 0, stream>>>(out, in, index)
    CASE(load);
    CASE(store);
    CASE(store_and_exit);
    CASE(atomic);
    CASE(shared);
    CASE(local);
    CASE(assertion);
    CASE(trap);
    CASE(inlined);
    CASE(called);
    CASE(called_assertion);
    CASE(divergent);
    CASE(loop);
    CASE(store_loop);
    CASE(wide);
    CASE(copy_async);
    CASE(recursion);
    CASE(barrier);
    CASE(one_lane);
    CASE(store_and_spin);
    CASE(guarded);
    CASE(early_exit);
    CASE(several);
    CASE(window);
    CASE(gives_up);
    if (name == "structure")
        structure<<<2, 128, 0, stream>>>(index, Batch{2, out, in});
    if (name == "misaligned")
        misaligned<<<2, 128, 0, stream>>>(out, reinterpret_cast<char *>(in), index);
    if (name == "plane")
        plane<<<dim3(1, 2), dim3(16, 8), 0, stream>>>(out, in, index);
    if (name == "null")
        uniform<<<1, 32, 0, stream>>>(out, nullptr, index);
    if (name == "host")
        uniform<<<1, 32, 0, stream>>>(out, indices.data(), index);
    if (name == "streams") {
        cudaFuncAttributes attributes; // Loading a kernel later would wait for the one that spins.
        cudaFuncGetAttributes(&attributes, load);
        bystander<<<1, 32, 0, other>>>(in);
        load<<<2, 128, 0, stream>>>(out, in, index);
    }
    if (name == "graph") {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        uniform<<<1, 32, 0, stream>>>(out, in, index);
        load<<<2, 128, 0, stream>>>(out, in, index);
        uniform<<<1, 32, 0, stream>>>(out, in, index);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, stream);
    }
    if (name == "oversized") { // Each block takes all of a multiprocessor's shared memory, so three can't begin.
        cudaFuncSetAttribute(one_lane, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
        one_lane<<<multiprocessors + 3, 32, 200 << 10, stream>>>(out, in, index);
    }
    if (name == "full_fault")
        crowd<<<2 * multiprocessors, 1024, 0, stream>>>(out, in, index);
    if (name == "full_hang")
        one_lane<<<2 * multiprocessors + 1, 1024, 0, stream>>>(out, in, index);
    std::puts("launched");
    std::fflush(stdout);
    std::printf("error %d\n", cudaDeviceSynchronize());
}
