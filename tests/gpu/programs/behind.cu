// Faults with work queued behind them, and hangs, in a program that has no devlog code. It prints what it sees.
#include "support.cuh"

#include <cassert>
#include <ctime>
#include <string>

#ifdef LINKED
#include <devlog/devlog.h>
#endif

enum fault_kind { bad_load, bad_store, misaligned, failed_assert, trap };

// The store is the warp's last instruction, so the warp has exited by the time that it faults.
__global__ void fail(fault_kind kind, int *good, long far) {
    const bool guilty = blockIdx.x == 1 && threadIdx.x == 41;
    if (kind == bad_load)
        good[1] = good[guilty ? far : 0]; // bad_load
    if (kind == misaligned && guilty)
        good[1] = *reinterpret_cast<volatile int *>(reinterpret_cast<char *>(good) + far % 2 + 1); // misaligned
    assert(kind != failed_assert || !guilty);                                                      // failed_assert
    if (kind == trap && guilty)
        __trap(); // trap
    if (kind == bad_store)
        good[guilty ? far : 0] = 1; // bad_store
}

__global__ void touch(volatile int *word) {
    *word = 1;
}

// Warp 0 of block 2 spins, and the others of its block wait for it.
__global__ void hang(const volatile int *never) {
    const auto start = now_us();
    if (blockIdx.x == 2 && threadIdx.x < 32) {
        while (*never == 0 && now_us() - start < 30000000) { // spins
        }
    }
    __syncthreads(); // barrier
    if (*never != 0)
        __trap();
}

// The same, but the warp soon gives up.
__global__ void give_up(const volatile int *never, int *out) {
    const auto start = now_us();
    while (blockIdx.x == 2 && threadIdx.x < 32 && *never == 0) {
        if (now_us() - start > 20000)
            __trap();
    }
    __syncthreads(); // never passed
    out[0] = 1;
}

struct effects {
    volatile int kernel, copy, host_function, other_stream;
};

static std::string place, way;

static void launch_failing(cudaStream_t stream, int *good) {
    fail<<<2, 64, 0, stream>>>(static_cast<fault_kind>(argument), good, 1L << 36);
}

static void queue_copy(cudaStream_t stream, effects *host, const int *ones) {
    cudaMemcpyAsync(const_cast<int *>(&host->copy), ones, sizeof(int), cudaMemcpyDeviceToHost, stream);
}

static void queue_host_function(cudaStream_t stream, effects *host) {
    cudaLaunchHostFunc(
        stream, [](void *user) { static_cast<effects *>(user)->host_function = 1; }, host);
}

// Each effect is the first thing behind the fault in some order, since the first that is held back holds the rest.
static void queue_behind(cudaStream_t stream, cudaStream_t other, cudaEvent_t event, effects *host, int *ones) {
    for (const char what : way) {
        if (what == 'k')
            touch<<<1, 1, 0, stream>>>(&host->kernel);
        if (what == 'c')
            queue_copy(stream, host, ones);
        if (what == 'h')
            queue_host_function(stream, host);
        if (what == 'i')
            cudaMemcpyAsync(ones + 64, host, 1 << 20, cudaMemcpyHostToDevice, stream);
        if (what == 'e') {
            cudaEventRecord(event, stream);
            cudaStreamWaitEvent(other, event);
            touch<<<1, 1, 0, other>>>(&host->other_stream);
        }
    }
}

template <class Query>
static cudaError_t poll(Query query) {
    cudaError_t result = cudaErrorNotReady;
    for (const time_t start = time(nullptr); result == cudaErrorNotReady && time(nullptr) - start < 30;)
        result = query();
    return result;
}

static cudaError_t wait(cudaStream_t stream, cudaEvent_t event, effects *host, int *ones) {
    cudaEventRecord(event, stream);
    if (place == "stream_wait")
        return cudaStreamSynchronize(stream);
    if (place == "event_wait")
        return cudaEventSynchronize(event);
    if (place == "stream_query")
        return poll([&] { return cudaStreamQuery(stream); });
    if (place == "event_query")
        return poll([&] { return cudaEventQuery(event); });
    if (place == "copy_wait")
        return cudaMemcpy(const_cast<int *>(&host->copy), ones, sizeof(int), cudaMemcpyDeviceToHost);
    return place == "no_wait" ? cudaSuccess : cudaDeviceSynchronize();
}

// The arguments are the kind of fault, where it is or how it is waited for, and a letter for each thing behind it.
static void fault() {
    effects *host = nullptr;
    int *ones = nullptr;
    cudaEvent_t event = nullptr;
    CHECK(cudaMallocHost(&host, 1 << 20));
    std::memset(static_cast<void *>(host), 0, sizeof *host);
    CHECK(cudaMalloc(&ones, 2 << 20));
    CHECK(cudaMemset(ones, 1, 2 << 20));
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    cudaStream_t stream = new_stream(), other = new_stream();
    load_now(fail, touch);
    touch<<<1, 1, 0, stream>>>(ones + 32);
    finish();
    const auto launches = [&] {
        launch_failing(stream, ones + 16);
        queue_behind(stream, other, event, host, ones);
    };
    if (place == "graph")
        cudaGraphLaunch(capture(stream, launches), stream);
    else
        launches();
    if (place == "reset") {
        std::printf("reset %d\n", cudaDeviceReset());
        return;
    }
    const cudaError_t error = wait(stream, event, host, ones);
    if (place == "no_wait")
        return;
    const timespec pause = {0, 200000000};
    nanosleep(&pause, nullptr);
    std::printf("error %d, then %d; kernel %d, copy %d, host function %d, other stream %d\n", error,
                cudaDeviceSynchronize(), host->kernel, host->copy, host->host_function, host->other_stream);
}

static void twice() {
    for (int round = 0; round < 2; ++round) {
        launch_failing(nullptr, new_counter());
        print_outcome();
        cudaDeviceReset();
        argument = misaligned;
    }
}

static void hangs() {
    const volatile int *never = new_flag();
    hang<<<4, 128>>>(never);
    std::puts("launched");
    print_outcome();
}

static void gives_up() {
    give_up<<<4, 128>>>(new_flag(), reinterpret_cast<int *>(new_counter()));
    print_outcome();
}

int main(int argc, char **argv) {
#ifdef LINKED
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.inspect = DEVLOG_INSPECT_ON;
    if (std::getenv("START_LATE") != nullptr)
        CHECK(cudaFree(nullptr));
    CHECK(devlog_start(&options));
#endif
    place = argc > 3 ? argv[3] : "stream";
    way = argc > 4 ? argv[4] : "";
    return run_case(argc, argv, {{"fault", fault}, {"twice", twice}, {"hangs", hangs}, {"gives_up", gives_up}});
}
