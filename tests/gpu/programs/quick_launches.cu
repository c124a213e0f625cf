// Launches an empty kernel as fast as it can, as many times as its argument says. It has no devlog code in it.
#include <cstdlib>

__global__ void quick() {}

int main(int argc, char **argv) {
    for (long left = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0; left > 0; --left)
        quick<<<1, 1>>>();
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
