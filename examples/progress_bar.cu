// A long kernel draws a progress bar, while the main thread is blocked in a synchronise.
#include <devlog/devlog.cuh>

__global__ void render(unsigned rows) {
    for (unsigned row = blockIdx.x; row < rows; row += gridDim.x) {
        for (int work = 0; work < 8; ++work)
            __nanosleep(1000000);
        __syncthreads();
        if (threadIdx.x == 0)
            DEVLOG_PROGRESS_ADD("rows", 1, rows);
    }
}

int main() {
    devlog_start(nullptr);
    render<<<16, 128>>>(5000);
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
