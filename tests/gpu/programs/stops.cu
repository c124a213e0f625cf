// Cases for a stop or an exit that comes while the GPU, or another thread, is busy.
#include "support.cuh"

#include <devlog/devlog.cuh>

#include <fstream>
#include <thread>

__global__ void say_late(int step) {
    pause_us(300000);
    DEVLOG("step %d", step);
}

__global__ void add_one(int *counter) {
    atomicAdd(counter, 1);
}

__global__ void spin(const volatile int *flag) {
    for (const auto start = now_us(); *flag == 0; __nanosleep(10000)) {
        if (now_us() - start > 15000000)
            __trap();
    }
}

static cudaStream_t new_non_blocking_stream() {
    cudaStream_t stream = nullptr;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// The argument says whether the launch is journalled even without `devlog run`.
static void non_blocking() {
    CHECK(devlog_start(nullptr));
    cudaStream_t stream = new_non_blocking_stream();
    if (argument != 0)
        CHECK(DEVLOG_LAUNCH(say_late, 1, 1, 0, stream, 1));
    else
        say_late<<<1, 1, 0, stream>>>(1);
    devlog_stop();
    finish();
}

// Another thread stops logging in the middle of a capture. The argument says whether the stream is non-blocking.
static void during_capture() {
    CHECK(devlog_start(nullptr));
    int *counter = new_counter();
    cudaStream_t stream = argument != 0 ? new_non_blocking_stream() : new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        add_one<<<1, 1, 0, stream>>>(counter);
        std::thread(devlog_stop).join();
        add_one<<<1, 1, 0, stream>>>(counter);
    });
    CHECK(cudaGraphLaunch(graph, stream));
    finish();
    int count = 0;
    CHECK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
    std::printf("%d\n", count);
}

// The stop gives up on a persistent kernel, which the program then ends with another launch.
static void outlasted() {
    CHECK(devlog_start(nullptr));
    int *flag = new_counter();
    load_now(spin, add_one);
    cudaStream_t first = new_non_blocking_stream(), second = new_non_blocking_stream();
    spin<<<1, 1, 0, first>>>(flag);
    devlog_stop();
    add_one<<<1, 1, 0, second>>>(flag);
    print_outcome();
}

static void main_thread_leaves() {
    CHECK(devlog_start(nullptr));
    say_late<<<1, 1>>>(1);
    pthread_exit(nullptr);
}

static long resident_kib() {
    long mapped = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident * 4;
}

// Prints the memory that each restart takes, in KiB.
static void resized() {
    long before = 0;
    for (int round = -4; round < 40; ++round) {
        before = round == 0 ? resident_kib() : before;
        devlog_options options = DEVLOG_OPTIONS_INIT;
        options.ring_bytes = round % 2 != 0 ? 2 << 20 : 4 << 20;
        CHECK(devlog_start(&options));
        devlog_stop();
    }
    finish();
    std::printf("%ld\n", (resident_kib() - before) / 40);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"non_blocking", non_blocking},
                     {"during_capture", during_capture},
                     {"outlasted", outlasted},
                     {"resized", resized},
                     {"main_thread_leaves", main_thread_leaves}});
}
