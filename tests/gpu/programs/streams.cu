// Programs that overlap their streams, chain their launches and change their graphs. They must run as they do alone.
#include "support.cuh"

#include <devlog/devlog.cuh>

#include <cuda.h>

#include <ctime>
#include <vector>

// Waits until `count` kernels have begun, and counts those that saw it within five seconds.
template <bool Logs>
__global__ void meet(int *counts, int count) {
    if constexpr (Logs)
        DEVLOG_DEBUG("arrived");
    atomicAdd(counts, 1);
    for (const auto start = now_us(); atomicAdd(counts, 0) < count;) {
        if (now_us() - start > 5000000)
            return;
    }
    atomicAdd(counts + 1, 1);
}

__global__ void idle() {}

__global__ void say(int value) {
    DEVLOG("value %d", value);
}

__global__ void store(int *address) {
    *address = 1;
    pause_us(1000);
}

__global__ void store_when(const volatile int *flag, int *address) {
    wait_for(flag);
    *address = 1;
    pause_us(1000);
}

// Lets the next launch start, and then waits until that one has.
__global__ void lead(int *counts) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (const auto start = now_us(); atomicAdd(counts, 0) == 0;) {
        if (now_us() - start > 2000000)
            return;
    }
    counts[1] = 1;
}

__global__ void follow(int *counts) {
    atomicAdd(counts, 1);
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

constexpr int stream_count = 100;

static int *new_counts() {
    int *counts = nullptr;
    CHECK(cudaMalloc(&counts, 2 * sizeof *counts));
    CHECK(cudaMemset(counts, 0, 2 * sizeof *counts));
    load_now(meet<false>, meet<true>, idle, lead, follow);
    idle<<<1, 1>>>();
    finish();
    return counts;
}

static void print_second(const int *counts) {
    finish();
    int met = 0;
    CHECK(cudaMemcpy(&met, counts + 1, sizeof met, cudaMemcpyDeviceToHost));
    std::printf("%d met\n", met);
}

static std::vector<cudaStream_t> new_streams() {
    std::vector<cudaStream_t> streams(stream_count);
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return streams;
}

// With the argument 1 an event follows each kernel, and with 2 a copy to the host. An event that records a time
// would hold up the other streams, with or without devlog.
static void kernels() {
    int *counts = new_counts();
    int *host = const_cast<int *>(new_flag());
    cudaEvent_t event = nullptr;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (cudaStream_t stream : new_streams()) {
        meet<false><<<1, 1, 0, stream>>>(counts, stream_count);
        if (argument == 1)
            CHECK(cudaEventRecord(event, stream));
        if (argument == 2)
            CHECK(cudaMemcpyAsync(host, counts, sizeof *host, cudaMemcpyDeviceToHost, stream));
    }
    print_second(counts);
}

static void journalled() {
    CHECK(devlog_start(nullptr));
    int *counts = new_counts();
    for (cudaStream_t stream : new_streams())
        CHECK(DEVLOG_LAUNCH(meet<true>, 1, 1, 0, stream, counts, stream_count));
    print_second(counts);
}

// With the argument 1 the kernels are captured by DEVLOG_LAUNCH.
static void graphs() {
    if (argument == 1)
        CHECK(devlog_start(nullptr));
    int *counts = new_counts();
    const std::vector<cudaStream_t> streams = new_streams();
    std::vector<cudaGraphExec_t> executables;
    for (cudaStream_t stream : streams) {
        executables.push_back(
            capture(stream, [&] { CHECK(DEVLOG_LAUNCH(meet<true>, 1, 1, 0, stream, counts, stream_count)); }));
        CHECK(cudaGraphUpload(executables.back(), stream));
    }
    finish();
    for (size_t i = 0; i < streams.size(); ++i)
        CHECK(cudaGraphLaunch(executables[i], streams[i]));
    print_second(counts);
}

static void launch_dependent(cudaStream_t stream, int *counts) {
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {1, 1, 0, stream, &attribute, 1};
    CHECK(cudaLaunchKernelEx(&config, follow, counts));
}

// A long chain ends unwatched, and then another stream's kernel faults.
static void chain() {
    int *counts = new_counts();
    const std::vector<cudaStream_t> streams = new_streams();
    lead<<<1, 1, 0, streams[0]>>>(counts);
    for (int i = 0; i < 1000; ++i)
        launch_dependent(streams[0], counts);
    print_second(counts);
    store<<<1, 1, 0, streams[1]>>>(bad_address());
    print_outcome();
}

static void chain_in_graph() {
    int *counts = new_counts();
    cudaStream_t stream = new_stream();
    CHECK(cudaGraphLaunch(capture(stream,
                                  [&] {
                                      idle<<<1, 1, 0, stream>>>();
                                      lead<<<1, 1, 0, stream>>>(counts);
                                      launch_dependent(stream, counts);
                                      idle<<<1, 1, 0, stream>>>();
                                  }),
                          stream));
    print_second(counts);
}

// One kernel waits and then faults, while more launches than the journal holds pass on another stream.
static void lapped() {
    volatile int *flag = new_flag();
    const std::vector<cudaStream_t> streams = new_streams();
    load_now(idle);
    store_when<<<1, 1, 0, streams[0]>>>(flag, bad_address());
    for (int i = 0; i < 20000; ++i)
        idle<<<1, 1, 0, streams[1]>>>();
    CHECK(cudaStreamSynchronize(streams[1]));
    *flag = 1;
    print_outcome();
}

// Each capture has two ends, and interleaves its streams differently.
static cudaGraph_t capture_fork(cudaStream_t streams[2], cudaEvent_t event, int round) {
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    CHECK(DEVLOG_LAUNCH(say, 1, 1, 0, streams[0], round));
    CHECK(cudaEventRecord(event, streams[0]));
    CHECK(cudaStreamWaitEvent(streams[1], event));
    for (int i = 0; i < 2; ++i) {
        cudaStream_t stream = streams[(i + round) % 2];
        for (int step = stream == streams[0] ? 1 : 2; step > 0; --step)
            CHECK(DEVLOG_LAUNCH(idle, 1, 1, 0, stream));
    }
    CHECK(cudaEventRecord(event, streams[1]));
    CHECK(cudaStreamWaitEvent(streams[0], event));
    CHECK(cudaStreamEndCapture(streams[0], &graph));
    return graph;
}

// With the argument 1 the program starts devlog itself.
static void updates() {
    if (argument == 1)
        CHECK(devlog_start(nullptr));
    cudaStream_t streams[] = {new_stream(), new_stream()};
    cudaEvent_t event = nullptr;
    CHECK(cudaEventCreate(&event));
    cudaGraphExec_t executable = nullptr;
    for (int round = 0; round < 100; ++round) {
        cudaGraph_t graph = capture_fork(streams, event, round);
        cudaGraphExecUpdateResultInfo outcome;
        if (round % 2 == 0 && round > 50)
            CHECK(cudaGraphExecDestroy(executable));
        if (round == 0 || (round % 2 == 0 && round > 50))
            CHECK(cudaGraphInstantiate(&executable, graph, 0));
        CHECK(cudaGraphExecUpdate(executable, graph, &outcome));
        CHECK(cudaGraphLaunch(executable, streams[0]));
        CHECK(cudaGraphDestroy(graph));
    }
    finish();
}

static void add_say(cudaGraph_t graph, int value) {
    void *arguments[] = {&value};
    const cudaKernelNodeParams params = {reinterpret_cast<void *>(say), 1, 1, 0, arguments, nullptr};
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
}

static void conditional() {
#if CUDART_VERSION >= 13000
    cudaGraph_t graph = nullptr;
    CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphNodeParams params = {};
    params.type = cudaGraphNodeTypeConditional;
    params.conditional.type = cudaGraphCondTypeIf;
    params.conditional.size = 1;
    CHECK(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
    add_say(params.conditional.phGraph_out[0], 7);
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, nullptr));
    finish();
#endif
}

static void same_shape() {
    CHECK(devlog_start(nullptr));
    for (int round = 0; round < 3; ++round) {
        CHECK(DEVLOG_LAUNCH(say, 1, 1, 0, nullptr, round + 1));
        say<<<1, 1>>>(0);
    }
    finish();
}

// The first kernel runs in a green context, which is then destroyed, and the second in the primary one.
static void green() {
#if CUDA_VERSION >= 12050
    CHECK(cudaFree(nullptr));
    CUdevResource whole, part, rest;
    unsigned count = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx share = nullptr;
    CUcontext context = nullptr;
    CHECK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(cuDevSmResourceSplitByCount(&part, &count, &whole, &rest, 0, 16));
    CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
    CHECK(cuGreenCtxCreate(&share, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuCtxFromGreenCtx(&context, share));
    CHECK(cuCtxPushCurrent(context));
    say<<<1, 1>>>(1);
    finish();
    CHECK(cuCtxPopCurrent(&context));
    CHECK(cuGreenCtxDestroy(share));
    say<<<1, 1>>>(2);
    finish();
#endif
}

// The program learns of the fault from a call that waits for nothing, and aborts at once.
static void abrupt() {
    store<<<1, 1>>>(bad_address());
    void *memory = nullptr;
    for (const time_t start = time(nullptr); time(nullptr) - start < 20;) {
        size_t unused = 0;
        if (cudaMemGetInfo(&unused, &unused) != cudaSuccess || cudaMalloc(&memory, 1) != cudaSuccess)
            std::abort();
    }
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"kernels", kernels},
                     {"journalled", journalled},
                     {"graphs", graphs},
                     {"chain", chain},
                     {"chain_in_graph", chain_in_graph},
                     {"lapped", lapped},
                     {"updates", updates},
                     {"conditional", conditional},
                     {"same_shape", same_shape},
                     {"green", green},
                     {"abrupt", abrupt}});
}
