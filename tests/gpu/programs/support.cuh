// What the test programs share: choosing a case, checking calls, and waits that have a deadline. It uses no devlog.
#ifndef DEVLOG_TESTS_GPU_SUPPORT_CUH
#define DEVLOG_TESTS_GPU_SUPPORT_CUH

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// Both CUDA's and devlog's calls give 0 for success.
#define CHECK(call) check(static_cast<int>(call), #call, __LINE__)

inline void check(int status, const char *call, int line) {
    if (status == 0)
        return;
    std::fprintf(stderr, "line %d: %s gave %d\n", line, call, status);
    std::exit(1);
}

struct test_case {
    const char *name;
    void (*run)();
};

inline unsigned argument = 0; // The number after the case's name.

inline int run_case(int argc, char **argv, std::initializer_list<test_case> cases) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc > 2)
        argument = static_cast<unsigned>(std::strtoul(argv[2], nullptr, 10));
    for (const test_case &each : cases) {
        if (argc > 1 && std::strcmp(argv[1], each.name) == 0) {
            each.run();
            return 0;
        }
    }
    std::fprintf(stderr, "usage: %s CASE [NUMBER], where CASE is one of:\n", argv[0]);
    for (const test_case &each : cases)
        std::fprintf(stderr, "  %s\n", each.name);
    return 2;
}

__device__ inline unsigned long long now_us() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns / 1000;
}

__device__ inline void pause_us(unsigned us) {
    for (const auto start = now_us(); now_us() - start < us;)
        __nanosleep(1000);
}

// Traps at its deadline, so a kernel that ends cleanly was let go.
__device__ inline void wait_for(const volatile int *flag) {
    for (const auto start = now_us(); *flag == 0; __nanosleep(10000)) {
        if (now_us() - start > 40000000)
            __trap();
    }
}

// A word that both the host and a running kernel see.
inline volatile int *new_flag() {
    int *flag = nullptr;
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    return flag;
}

inline int *new_counter() {
    int *counter = nullptr;
    CHECK(cudaMalloc(&counter, sizeof *counter));
    CHECK(cudaMemset(counter, 0, sizeof *counter));
    CHECK(cudaDeviceSynchronize());
    return counter;
}

inline int *bad_address() {
    return reinterpret_cast<int *>(0x100);
}

inline cudaStream_t new_stream() {
    cudaStream_t stream = nullptr;
    CHECK(cudaStreamCreate(&stream));
    return stream;
}

// A kernel that is loaded lazily, at its first launch, can wait for one that is running.
template <class... Kernels>
void load_now(Kernels... kernels) {
    cudaFuncAttributes attributes;
    (CHECK(cudaFuncGetAttributes(&attributes, kernels)), ...);
}

template <class Launches>
cudaGraphExec_t capture(cudaStream_t stream, Launches launches) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launches();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

inline void finish() {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

inline void print_outcome() {
    std::printf("synchronise: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

// The test closes stdin once it has seen what it was waiting for.
inline void wait_for_release() {
    while (std::getchar() != EOF) {
    }
}

// Makes no CUDA call until then, so nothing that the test sees is owed to one.
inline void finish_on_release(volatile int *flag) {
    wait_for_release();
    *flag = 1;
    finish();
}

#endif
