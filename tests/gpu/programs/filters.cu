// Cases for the filter's keys, and for changing the settings under a running kernel.
#include "support.cuh"

#include <devlog/devlog.cuh>

__device__ unsigned evaluated = 0;

// The two kernels share this, so only the journal can tell which of them it runs in.
__device__ void step(unsigned kernel) {
    DEVLOG("kernel %u count %u", kernel, atomicAdd(&evaluated, 1U)); // FIRST
    DEVLOG("kernel %u count %u", kernel, atomicAdd(&evaluated, 1U)); // SECOND
}

template <int Tile>
__global__ void sgemm() {
    step(1);
}

__global__ void softmax() {
    step(2);
}

// Launches 1 and 3 are sgemm, and 2 is softmax. Launches 4 and 5 replay a graph of the two.
static void keys() {
    cudaStream_t stream = new_stream();
    const auto both = [&] {
        sgemm<64><<<2, 96, 0, stream>>>();
        softmax<<<2, 96, 0, stream>>>();
    };
    both();
    CHECK(DEVLOG_LAUNCH(sgemm<64>, 2, 96, 0, stream));
    cudaGraphExec_t graph = capture(stream, both);
    CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaGraphLaunch(graph, stream));
    finish();
    unsigned count = 0;
    CHECK(cudaMemcpyFromSymbol(&count, evaluated, sizeof count));
    std::printf("evaluated %u\n", count);
}

static void run_until_released(volatile int *flag) {
    CHECK(cudaGetLastError());
    std::puts("launched");
    finish_on_release(flag);
}

// Each thread lives on through the change, and touches too little memory to evict the old level from L1.
__global__ void persistent(const volatile int *flag) {
    const auto start = now_us();
    for (unsigned turn = 0; __syncthreads_and(*flag == 0 && now_us() - start < 20000000) != 0; ++turn) {
        DEVLOG_DEBUG("turn %u", turn);
        pause_us(1000);
    }
}

// Here the grid lives on, and each block is young.
__global__ void short_blocks(const volatile int *flag) {
    if (__syncthreads_or(threadIdx.x == 0 && *flag != 0) != 0)
        return;
    if (blockIdx.x % 251 == 0 && threadIdx.x < 64)
        DEVLOG_DEBUG("turn %u", blockIdx.x);
    pause_us(1000);
}

static void one_kernel() {
    volatile int *flag = new_flag();
    persistent<<<1, 64>>>(flag);
    run_until_released(flag);
}

static void many_blocks() {
    volatile int *flag = new_flag();
    short_blocks<<<1U << 22, 1024>>>(flag);
    run_until_released(flag);
}

// With one hardware queue, the work that waits behind the kernel holds up the library's copies too.
static void queued_behind() {
    volatile int *flag = new_flag();
    int *counter = new_counter();
    cudaStream_t stream = new_stream();
    load_now(persistent);
    persistent<<<1, 64, 0, stream>>>(flag);
    CHECK(cudaMemcpyAsync(counter, const_cast<int *>(flag), sizeof *counter, cudaMemcpyHostToDevice, stream));
    persistent<<<1, 64, 0, stream>>>(flag);
    run_until_released(flag);
}

int main(int argc, char **argv) {
    CHECK(devlog_start(nullptr));
    return run_case(
        argc, argv,
        {{"keys", keys}, {"one_kernel", one_kernel}, {"many_blocks", many_blocks}, {"queued_behind", queued_behind}});
}
