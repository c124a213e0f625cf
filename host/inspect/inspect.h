/* Turns one of the driver's GPU core dumps into an inspection, with no CUDA and no toolkit. */
#ifndef DEVLOG_INSPECT_INSPECT_H
#define DEVLOG_INSPECT_INSPECT_H

#include "inspect/inspection.h"

/* What the process knows and its dump doesn't. */
struct inspect_hints {
    /* Says what lies at `bytes` bytes from `address`. The range is one access, or 4 GiB where only the upper half of an
     * address is known. A thread is cleared by MEMORY_LIVE and blamed by the states after it, so in doubt the answer
     * must be MEMORY_UNKNOWN. Addresses near null are dealt with before the call. It is called on the thread that
     * called inspect_dump, a few hundred times at most, and may be NULL. */
    struct inspected_memory (*classify)(void *user, uint64_t address, uint64_t bytes);
    void *user;
    uint64_t context; /* If this is not 0, only the grids of this CUcontext are looked at. */
};

/* Whether a file that starts with these bytes is a GPU core dump. It needs the first 20. */
bool inspect_is_dump(const void *start, size_t bytes);

/* Reads an untrusted dump, which may be at any alignment. `hints` may be NULL. It takes no lock, keeps no state, and
 * blocks only to read the source files that the dump names. On success the caller calls inspection_free. */
bool inspect_dump(const void *dump, size_t bytes, const struct inspect_hints *hints, struct inspection *inspection,
                  struct problem *problem);

#endif
