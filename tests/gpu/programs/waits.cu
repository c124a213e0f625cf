// Waits that end at once, soon and late, and statements whose level changes between the replays of a graph.
#include "support.cuh"

#include <devlog/devlog.cuh>

__device__ bool is_set(const volatile int *flag, unsigned long long start_us) {
    return *flag != 0 || now_us() - start_us > 20000000;
}

// Warp 0 has only short waits. The first half of warp 1 then waits for the host, inside a mark.
__global__ void wait_for_host(const volatile int *flag, int *evaluated) {
    int looks = 0;
    DEVLOG_WAIT(++looks > 0, "at once %d", atomicAdd(evaluated, 1000));
    DEVLOG_WAIT(++looks == 10, "soon %d", atomicAdd(evaluated, 1000));
    if (looks != 10)
        __trap();
    if (threadIdx.x / 16 == 2) {
        DEVLOG_MARK("outer");
        const auto start_us = now_us();
        DEVLOG_WAIT(is_set(flag, start_us), "flag %d", (atomicAdd(evaluated, 1), 7));
    }
}

static void print_count(const int *counter) {
    int count = 0;
    CHECK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
    std::printf("evaluated %d\n", count);
}

static void until_released() {
    CHECK(devlog_start(nullptr));
    volatile int *flag = new_flag();
    int *evaluated = new_counter();
    DEVLOG_LAUNCH(wait_for_host, 1, 64, 0, nullptr, flag, evaluated);
    finish_on_release(flag);
    print_count(evaluated);
}

__global__ void wait_for_a_while(int *evaluated) {
    DEVLOG_MARK("outer %d", atomicAdd(evaluated, 1));
    const auto start_us = now_us();
    DEVLOG_WAIT(now_us() - start_us > 20000, "a while %d", atomicAdd(evaluated, 1));
    DEVLOG("waited %d", now_us() - start_us > 20000);
}

static void for_a_while() {
    CHECK(devlog_start(nullptr));
    int *evaluated = new_counter();
    wait_for_a_while<<<1, 1>>>(evaluated);
    print_count(evaluated);
}

__global__ void two_levels() {
    for (int step = 0; step < 2; ++step)
        DEVLOG_DEBUG("detail %d", step);
    DEVLOG("fact");
}

static void levels_in_a_graph() {
    CHECK(devlog_start(nullptr));
    const cudaStream_t stream = new_stream();
    const cudaGraphExec_t graph = capture(stream, [stream] { two_levels<<<1, 1, 0, stream>>>(); });
    for (const devlog_level level : {DEVLOG_LEVEL_INFO, DEVLOG_LEVEL_DEBUG, DEVLOG_LEVEL_OFF, DEVLOG_LEVEL_INFO}) {
        devlog_set_level(level);
        CHECK(cudaGraphLaunch(graph, stream));
        finish();
    }
}

int main(int argc, char **argv) {
    return run_case(
        argc, argv,
        {{"until_released", until_released}, {"for_a_while", for_a_while}, {"levels_in_a_graph", levels_in_a_graph}});
}
