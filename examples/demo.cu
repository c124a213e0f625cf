// Logs its progress for a couple of seconds, then crashes. demo.sh follows it live, and reads what it leaves.
#include <devlog/devlog.cuh>

#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

constexpr int workers = 4;
constexpr int steps = 100;

__host__ __device__ void take_a_while() {
#ifdef __CUDA_ARCH__
    for (int nap = 0; nap < 25; ++nap)
        __nanosleep(1000000);
#else
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
#endif
}

__host__ __device__ void relax(int worker) {
    float residual = 1;
    for (int step = 1; step <= steps; ++step) {
        DEVLOG_MARK("relaxing, step %d", step);
        take_a_while();
        residual *= worker == 2 && step > 70 ? 8.0F : 0.9F; // The bug: one worker diverges.
        if (step % 20 == 0)
            DEVLOG("worker %d, step %d: residual %.5f", worker, step, residual);
        DEVLOG_PROGRESS_ADD("steps", 1, workers * steps);
        DEVLOG_ASSERT(residual < 1000, "worker %d diverged at step %d: residual %.0f", worker, step, residual);
    }
}

__global__ void solve() {
    relax(static_cast<int>(blockIdx.x));
}

int main() {
    devlog_start(nullptr);
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
        DEVLOG_LAUNCH(solve, workers, 1, 0, nullptr);
        return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
    }

    std::puts("There is no GPU here, so the same code runs on CPU threads.");
    std::fflush(stdout);
    std::vector<std::thread> threads;
    for (int worker = 0; worker < workers; ++worker)
        threads.emplace_back(relax, worker);
    for (std::thread &thread : threads)
        thread.join();
}
