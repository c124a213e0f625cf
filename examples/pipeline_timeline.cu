// One warp loads tiles for three others, through two stages. Spans show where each warp's time goes: the loader is
// slow, so the others spend most of it waiting.
//
//   DEVLOG_OUTPUT=none DEVLOG_FILE=run.dlog pipeline_timeline
//   devlog stats run.dlog; devlog dump -o trace run.dlog > trace.json
#include <devlog/devlog.cuh>

constexpr unsigned blocks = 2, consumers = 3, stages = 2, tiles = 8, tile_size = 2048;

struct pipeline {
    float data[stages][tile_size];
    unsigned loaded;           // How many tiles the loader has finished.
    unsigned consumed[stages]; // How many times a consumer has finished with each stage.
};

// Every lane of a warp waits until the counter has reached `count`.
__device__ void wait_until(unsigned *counter, unsigned count) {
    for (const long long start = clock64(); *static_cast<volatile unsigned *>(counter) < count;) {
        if (clock64() - start > 10'000'000'000)
            __trap(); // An example shouldn't hold the GPU for ever.
    }
    __threadfence_block();
    __syncwarp();
}

// Adds 1 to the counter, once every lane of the warp has come here.
__device__ void arrive(unsigned *counter) {
    __threadfence_block();
    __syncwarp();
    if (threadIdx.x % 32 == 0)
        atomicAdd(counter, 1U);
    __syncwarp();
}

__device__ void load(pipeline &pipe, const float *in) {
    for (unsigned tile = 0; tile < tiles; ++tile) {
        {
            DEVLOG_SPAN("wait for a free stage");
            wait_until(&pipe.consumed[tile % stages], tile / stages * consumers);
        }
        DEVLOG_SPAN("load tile %u", tile);
#pragma unroll 1 // The bug: each load waits for the one before it.
        for (unsigned i = threadIdx.x; i < tile_size; i += 32)
            pipe.data[tile % stages][i] = in[(blockIdx.x * tiles + tile) * tile_size + i];
        arrive(&pipe.loaded);
    }
}

__device__ float consume(pipeline &pipe) {
    float sum = 0;
    for (unsigned tile = 0; tile < tiles; ++tile) {
        {
            DEVLOG_SPAN("wait for tile %u", tile);
            wait_until(&pipe.loaded, tile + 1);
        }
        DEVLOG_SPAN("compute tile %u", tile);
        for (unsigned i = threadIdx.x - 32; i < tile_size; i += consumers * 32)
            sum += sinf(pipe.data[tile % stages][i] + sum);
        arrive(&pipe.consumed[tile % stages]);
    }
    return sum;
}

__global__ void reduce(const float *in, float *out) {
    __shared__ pipeline pipe;
    if (threadIdx.x == 0)
        pipe.loaded = pipe.consumed[0] = pipe.consumed[1] = 0;
    __syncthreads();
    if (threadIdx.x < 32)
        load(pipe, in);
    else
        atomicAdd(out, consume(pipe));
}

int main() {
    devlog_start(nullptr);
    constexpr size_t bytes = sizeof(float) * (blocks * tiles * tile_size + 1);
    float *data = nullptr;
    cudaMalloc(&data, bytes);
    cudaMemset(data, 0, bytes);
    // A statement's first run also copies its text to the ring, so the second launch is the one to look at.
    for (int launch = 0; launch < 2; ++launch)
        DEVLOG_LAUNCH(reduce, blocks, 32 + consumers * 32, 0, nullptr, data + 1, data);
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
