// The device function that separate_main.cu calls.
#include <devlog/devlog.cuh>

__device__ void other_file(int step) {
    DEVLOG("function %d", step);
}
