// With separate_part.cu, a program whose device code is linked across source files.
#include "support.cuh"

#include <devlog/devlog.cuh>

__device__ void other_file(int step);

__global__ void this_file(int step) {
    DEVLOG("kernel %d", step);
    other_file(step + 1);
}

int main() {
    CHECK(devlog_start(nullptr));
    this_file<<<1, 1>>>(1);
    finish();
}
