// A synchronise between two long kernels gets the blame. The report says which was running, and how far it had come.
#include <devlog/devlog.cuh>

#include <cstdio>

__global__ void integrate(int steps) {
    for (int step = 0; step < steps; ++step) {
        if (step == 300)
            __trap(); // Stands in for a display's watchdog, which a data-centre GPU doesn't have.
        __nanosleep(1000000);
        DEVLOG_PROGRESS_ADD("steps", 1, steps);
    }
}

__global__ void smooth(int steps) {
    DEVLOG("smoothing for %d steps", steps);
}

int main() {
    devlog_start(nullptr);
    DEVLOG_LAUNCH(integrate, 1, 1, 0, nullptr, 500);
    std::printf("synchronise: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
    DEVLOG_LAUNCH(smooth, 1, 1, 0, nullptr, 500);
}
