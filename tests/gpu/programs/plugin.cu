// A shared library with a kernel that logs. It is built twice, and PLUGIN names the function that launches it.
#include <devlog/devlog.cuh>

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

static __global__ void work(int step) {
    DEVLOG_DEBUG(NAME_OF(PLUGIN) " detail %d", step);
    DEVLOG(NAME_OF(PLUGIN) " step %d", step);
}

extern "C" int start_logging() {
    return devlog_start(nullptr);
}

extern "C" int PLUGIN(int step) {
    work<<<1, 1>>>(step);
    return cudaDeviceSynchronize();
}
