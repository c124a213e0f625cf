// Programs with no devlog code in them, for `devlog run`.
#include "support.cuh"

__global__ void first_long() {
    pause_us(300000);
    __trap();
}

__global__ void second_long() {}
__global__ void collect() {}
__global__ void plain() {}
__global__ void extended() {}
__global__ void cooperative() {}
__global__ void per_thread() {}
__global__ void in_graph() {}

__global__ void count_up(int *counter) {
    ++*counter;
}

__global__ void scatter(const int *counter, int fatal_count, int *address) {
    if (*counter == fatal_count)
        *address = 1;
}

static void long_kernels() {
    first_long<<<1, 1>>>();
    print_outcome();
    second_long<<<1, 1>>>();
}

static void rounds() {
    int *round = new_counter();
    for (int i = 0; i < 10; ++i) {
        count_up<<<1, 1>>>(round);
        scatter<<<4, 64>>>(round, 7, bad_address());
        collect<<<1, 1>>>();
    }
    print_outcome();
}

// More launches follow the fault than the journal holds.
static void unchecked() {
    rounds();
    for (int i = 0; i < 5000; ++i)
        collect<<<1, 1>>>();
}

static void refused() {
    plain<<<1, 2000>>>();
    std::printf("launch: %s\n", cudaGetErrorName(cudaGetLastError()));
}

static void long_graph() {
    int *replay = new_counter();
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        count_up<<<1, 1, 0, stream>>>(replay);
        for (int node = 2; node <= 50; ++node) {
            if (node == 31)
                scatter<<<1, 1, 0, stream>>>(replay, 700, bad_address());
            else
                in_graph<<<1, 1, 0, stream>>>();
        }
    });
    for (int i = 0; i < 1000; ++i)
        cudaGraphLaunch(graph, stream);
    print_outcome();
}

static void every_kind() {
    plain<<<1, 1>>>();
    cudaLaunchConfig_t config = {};
    config.gridDim = config.blockDim = dim3(2);
    CHECK(cudaLaunchKernelEx(&config, extended));
    CHECK(cudaLaunchCooperativeKernel(cooperative, 3, 3, nullptr));
    per_thread<<<4, 4, 0, cudaStreamPerThread>>>();
    cudaStream_t stream = new_stream();
    CHECK(cudaGraphLaunch(capture(stream, [&] { in_graph<<<5, 5, 0, stream>>>(); }), stream));
    finish();
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"long_kernels", long_kernels},
                     {"rounds", rounds},
                     {"unchecked", unchecked},
                     {"refused", refused},
                     {"long_graph", long_graph},
                     {"every_kind", every_kind}});
}
