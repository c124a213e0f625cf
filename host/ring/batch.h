/* A run of entries, with copies of their bodies. A batch belongs to one thread, and its entries' rings must stay open.
 */
#ifndef DEVLOG_RING_BATCH_H
#define DEVLOG_RING_BATCH_H

#include "ring/entry.h"

#define BATCH_MAX_ENTRIES 8192U
#define BATCH_MAX_BYTES (1U << 20)

/* A batch takes over 2 MiB, so don't put one on the stack. */
struct batch {
    size_t count;
    size_t used_bytes;
    uint64_t records; /* How many records the entries hold, not counting losses. */
    struct entry entries[BATCH_MAX_ENTRIES];
    _Alignas(16) uint8_t bytes[BATCH_MAX_BYTES + ENTRY_MAX_BODY_BYTES];
};

static inline void batch_clear(struct batch *batch) {
    batch->count = batch->used_bytes = batch->records = 0;
}

static inline bool batch_full(const struct batch *batch) {
    return batch->count == BATCH_MAX_ENTRIES || batch->used_bytes >= BATCH_MAX_BYTES;
}

/* Copies an entry and its body into a batch that isn't full. */
static inline void batch_add(struct batch *batch, const struct entry *entry) {
    struct entry *copy = &batch->entries[batch->count++];
    *copy = *entry;
    if (entry->site == NULL)
        return;
    copy->body = __builtin_memcpy(batch->bytes + batch->used_bytes, entry->body, entry->body_bytes);
    batch->used_bytes += entry->body_bytes;
    batch->records += entry->count;
}

#endif
