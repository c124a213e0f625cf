// Bugs whose cause is on the host: in a launch's arguments, in the memory that they point to, or in its shape.
#include "support.cuh"

#include <vector>

struct table {
    int rows;
    float *cells;
};

__global__ void look_up(float *out, const float *values, const int *keys, float scale) {
    out[threadIdx.x] = values[keys[threadIdx.x]] * scale;
}

__global__ void clear(table target, long first) {
    target.cells[first + threadIdx.x] = static_cast<float>(target.rows);
    pause_us(200); // A warp that exits before the GPU stops takes its address with it.
}

__global__ void fill(int *keys, int key) {
    keys[threadIdx.x] = key;
}

template <class Item>
__attribute__((noinline)) static Item *allocate(size_t bytes) {
    Item *memory = nullptr;
    CHECK(cudaMalloc(&memory, bytes)); // ALLOCATE
    return memory;
}

static void end() {
    const cudaError_t refusal = cudaGetLastError();
    std::exit(refusal != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess ? 1 : 0);
}

static void host_pointer() {
    int reaches_host = 0;
    CHECK(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, 0));
    if (reaches_host != 0)
        std::exit(0);
    const std::vector<int> keys(32);
    auto *values = allocate<float>(4096);
    look_up<<<1, 32>>>(values, values + 64, keys.data(), 0.5F); // HOST
    end();
}

static void use_after_free() {
    const table target{7, allocate<float>(64 << 20)};
    clear<<<1, 32>>>(target, 0);
    CHECK(cudaFree(target.cells)); // RELEASE
    clear<<<1, 1>>>(target, 3016); // FREED
    end();
}

static void graph_reuse() {
    auto *values = allocate<float>(4096);
    cudaStream_t stream;
    int *keys = nullptr;
    int *other = nullptr;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&keys, 4096, stream));
    fill<<<1, 32, 0, stream>>>(keys, 0);
    CHECK(cudaFreeAsync(keys, stream)); // EARLY
    CHECK(cudaMallocAsync(&other, 4096, stream));
    fill<<<1, 32, 0, stream>>>(other, 2000000000);
    look_up<<<1, 32, 0, stream>>>(values, values, keys, 1); // NODE
    CHECK(cudaFreeAsync(other, stream));
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    cudaGraphLaunch(executable, stream);
    end();
}

static void every_kind() {
    int *keys[5] = {};
    size_t pitch = 0;
    std::vector<int> own(1024);
    CHECK(cudaMallocManaged(&keys[0], 4096));
    CHECK(cudaMallocHost(&keys[1], 4096));
    CHECK(cudaHostRegister(keys[2] = own.data(), 4096, 0));
    CHECK(cudaMallocAsync(&keys[3], 4096, nullptr));
    CHECK(cudaMallocPitch(&keys[4], &pitch, 512, 8));
    for (int *each : keys)
        fill<<<1, 32>>>(each + 1, -5);
    end();
}

static void refusals() {
    int *keys = allocate<int>(4096);
    cudaLaunchAttribute cluster{};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {4, 1, 1};
    cudaLaunchConfig_t config{10, 32, 0, nullptr, &cluster, 1};
    cudaLaunchKernelEx(&config, fill, keys, 1); // CLUSTER
    cluster.val.clusterDim.x = config.gridDim.x = 16;
    cudaLaunchKernelEx(&config, fill, keys, 1);
    int key = 0;
    void *arguments[] = {&keys, &key};
    cudaLaunchCooperativeKernel(reinterpret_cast<void *>(fill), 100000, 1024, arguments);
    fill<<<1, 32, 64 << 10>>>(keys, 0);
    end();
}

static void one_launch() {
    fill<<<1, 32>>>(allocate<int>(4096), 0); // ONLY
    end();
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"host_pointer", host_pointer},
                     {"use_after_free", use_after_free},
                     {"graph_reuse", graph_reuse},
                     {"every_kind", every_kind},
                     {"refusals", refusals},
                     {"one_launch", one_launch}});
}
