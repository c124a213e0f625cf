// One thread counts, and dies on the way. Each count appears live, and `devlog dump` still has the last one.
#include <devlog/devlog.cuh>

#include <cstdio>

__global__ void count_to(long last) {
    long cubes = 0;
    for (long count = 1; count <= last; ++count) {
        cubes += count * count * count;
        DEVLOG("count %d, sum of cubes %d", count, cubes); // The argument's type sets its size, so %d is right.
        __nanosleep(1000000);
        if (count == 600)
            __trap(); // Stands in for a display's watchdog.
    }
}

int main() {
    devlog_start(nullptr);
    count_to<<<1, 1>>>(14000);
    std::printf("synchronise: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
