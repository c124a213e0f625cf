/* Works out from a table of allocations and frees what an address pointed to at some time.
 *
 * These calls take no lock, and trust nothing in the table. It may be written meanwhile. */
#ifndef DEVLOG_RING_MEMORY_HISTORY_H
#define DEVLOG_RING_MEMORY_HISTORY_H

#include "ring/ring.h"

#define MEMORY_NULL_BYTES 65536U     /* No process has anything at an address below this. */
#define MEMORY_NEAR_BYTES (4U << 20) /* An address that is closer than this to an allocation has just missed it. */

enum target_state { TARGET_UNKNOWN, TARGET_LIVE, TARGET_FREED, TARGET_HOST, TARGET_NULL };

/* What an address pointed to. An allocation whose `born` is 0 is absent. */
struct target {
    enum target_state state;
    struct ring_allocation allocation; /* With TARGET_UNKNOWN, this may be one that the address just missed. */
    struct ring_allocation earlier;    /* The one that had the address before, if a graph may still mean that one. */
    bool is_now_host;                  /* It was freed, and the host has since mapped memory of its own there. */
};

/* The times that matter to a launch, by the memory clock. */
struct memory_times {
    uint64_t launched;
    bool is_node;
    uint64_t captured;    /* For a graph's node: when it was made, */
    uint64_t graph_began; /* and when the graph's first kernel was. */
    bool is_recent;       /* The launch was unfinished when the host's ranges were read, so they apply to it. */
};

/* A table, and how many allocations it has room for. In a ring that has none, these are NULL and 0. */
struct memory_history {
    struct ring_memory *memory;
    size_t slots;
};

struct memory_history memory_history_of(const struct ring *ring);

/* Whether the address was in the host's pageable memory when the context failed. */
bool memory_history_is_host(struct memory_history history, uint64_t address);

/* It takes time in proportion to the slots that are in use. */
struct target memory_history_find(struct memory_history history, uint64_t address, const struct memory_times *times);

static inline bool allocation_holds(const struct ring_allocation *allocation, uint64_t address) {
    return allocation->born != 0 && address - allocation->base < allocation->bytes;
}

#endif
