/* What the library passes to its own kernels. */
#ifndef DEVLOG_CUDA_OWN_KERNELS_H
#define DEVLOG_CUDA_OWN_KERNELS_H

#include <stdint.h>

#define MAX_JOURNAL_WRITES 3U

/* A word that the GPU stores, in stream order. */
struct journal_write {
    uint64_t address;
    uint64_t value;
    uint64_t bytes; /* 4 or 8 */
};

struct journal_writes {
    uint64_t count;
    struct journal_write of[MAX_JOURNAL_WRITES];
};

#endif
