// The library's own two kernels.
#include "cuda/marker.h"

__device__ __forceinline__ uint64_t now_ns() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Shows the GPU's clock to the host, until told to stop, or for two milliseconds at most.
extern "C" __global__ void devlog_show_clock(volatile uint64_t *shown, const volatile uint64_t *stop) {
    uint64_t first = 0;
    uint64_t now = 0;
    do {
        now = now_ns();
        first = first != 0 ? first : now;
        *shown = now;
    } while (*stop == 0 && now - first < 2000000);
}

// When a marker last began to look at the gate, and then found it open.
__device__ volatile uint64_t devlog_gate_open_ns;

// Looking at the gate crosses the bus, which takes longer than all the rest of a marker. The gate closes only while a
// core dump has the GPU stopped, for tens of milliseconds. So one that was open a millisecond ago is still open.
__device__ __forceinline__ void wait_at_gate(const marker &work) {
    const uint64_t start_ns = now_ns();
    if (work.gate == 0 || start_ns - devlog_gate_open_ns < 1000000)
        return;
    while (marker_is_held(&work))
        __nanosleep(100000);
    devlog_gate_open_ns = start_ns;
}

// In a graph this also stands in for stream writes. A graph of kernels alone is launched in one step, while one with
// memory operations costs the host as much as launching each node would.
extern "C" __global__ void devlog_marker(const marker work) {
    wait_at_gate(work);
    uint64_t grid_id = 0;
    asm volatile("mov.u64 %0, %%gridid;" : "=l"(grid_id));
    marker_run(&work, threadIdx.x, static_cast<uint32_t>(grid_id));
}
