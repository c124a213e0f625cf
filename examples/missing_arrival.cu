// Four warps wait on one another, and one arrival is missing. Marks say where each one waits, even after SIGKILL:
//
//   timeout -s KILL 5 missing_arrival; devlog report
#include <devlog/devlog.cuh>

enum role : unsigned { loader, multiplier, reducer, storer, roles };

__shared__ int arrivals[roles];

__device__ void wait_for(role other, int count) {
    for (int naps = 0; atomicAdd(&arrivals[other], 0) < count; ++naps) {
        if (naps == 30000)
            __trap(); // An example shouldn't hold the GPU for ever.
        __nanosleep(1000000);
    }
}

__global__ void pipeline(int tiles) {
    const unsigned self = threadIdx.x / 32;
    if (threadIdx.x < roles)
        arrivals[threadIdx.x] = 0;
    __syncthreads();

    for (int tile = 0; tile < tiles; ++tile) {
        if (self == loader) {
            DEVLOG_MARK("wait empty, tile %d", tile);
            wait_for(storer, tile);
        } else if (self == multiplier) {
            DEVLOG_MARK("wait loaded, tile %d", tile);
            wait_for(loader, tile + 1);
        } else if (self == reducer) {
            DEVLOG_MARK("wait multiplied, tile %d", tile);
            wait_for(multiplier, tile + 1);
        } else {
            DEVLOG_MARK("wait reduced, tile %d", tile);
            wait_for(reducer, tile + 1);
        }
        __syncwarp();
        if (self == storer && tile == 5)
            continue; // The bug: with nothing to store, it also skips its arrival.
        if (threadIdx.x % 32 == 0)
            atomicAdd(&arrivals[self], 1);
    }
}

int main() {
    devlog_start(nullptr);
    DEVLOG_LAUNCH(pipeline, 1, roles * 32, 0, nullptr, 16);
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
