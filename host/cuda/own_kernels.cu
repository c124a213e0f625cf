// The library's own two kernels.
#include "own_kernels.h"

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

// Stands in for stream writes inside a graph. A graph of kernels alone is launched in one step, while one with memory
// operations costs the host as much as launching each node would.
extern "C" __global__ void devlog_journal_write(journal_writes writes) {
#pragma unroll
    for (uint32_t i = 0; i < MAX_JOURNAL_WRITES; ++i) {
        const journal_write write = writes.of[i];
        // NOLINTBEGIN(performance-no-int-to-ptr)
        if (i < writes.count && write.bytes == sizeof(uint64_t))
            *reinterpret_cast<volatile uint64_t *>(write.address) = write.value;
        else if (i < writes.count)
            *reinterpret_cast<volatile uint32_t *>(write.address) = static_cast<uint32_t>(write.value);
        // NOLINTEND(performance-no-int-to-ptr)
    }
}
