// The library's own two kernels.
#include "cuda/marker.h"

// Shows the GPU's clock to the host, until told to stop, or for two milliseconds at most.
extern "C" __global__ void devlog_show_clock(volatile uint64_t *shown, const volatile uint64_t *stop) {
    uint64_t first = 0;
    uint64_t now = 0;
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        first = first != 0 ? first : now;
        *shown = now;
    } while (*stop == 0 && now - first < 2000000);
}

// In a graph this also stands in for stream writes. A graph of kernels alone is launched in one step, while one with
// memory operations costs the host as much as launching each node would.
extern "C" __global__ void devlog_marker(const marker work) {
    while (marker_is_held(&work))
        __nanosleep(100000);
    uint64_t grid_id = 0;
    asm volatile("mov.u64 %0, %%gridid;" : "=l"(grid_id));
    marker_run(&work, threadIdx.x, static_cast<uint32_t>(grid_id));
}
