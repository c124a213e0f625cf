/* Reads from the kernel what is in this process's address space. It makes no CUDA call, and takes no lock.
 *
 * With unified addressing, the driver reserves here every address that a GPU can reach. */
#ifndef DEVLOG_JOURNAL_HOST_RANGES_H
#define DEVLOG_JOURNAL_HOST_RANGES_H

#include "base/buffer.h"
#include "ring/origin_format.h"

/* Each buffer holds struct ring_range in order of address, with neighbours joined. */
struct host_ranges {
    struct buffer ordinary; /* Private, readable memory, which a GPU sees only where it has been registered. */
    struct buffer other;    /* The rest, among which is all that the driver has mapped or reserved. */
};

/* Returns false if it couldn't read them all. Either way the caller frees them. */
bool host_ranges_read(struct host_ranges *ranges);
void host_ranges_free(struct host_ranges *ranges);

/* How many of the `bytes` bytes from `address` lie in one of those buffers' ranges. */
uint64_t host_ranges_overlap(const struct buffer *ranges, uint64_t address, uint64_t bytes);

#endif
