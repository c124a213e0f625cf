/* The state of a reader, which reader.c and gaps.c share. No other file includes this. */
#ifndef DEVLOG_RING_READER_STATE_H
#define DEVLOG_RING_READER_STATE_H

#include "base/buffer.h"
#include "ring/reader.h"

#define WINDOW_BYTES (65536U + DEVLOG_MAX_ENTRY_BYTES) /* How much of a file is read at a time. */

/* A boundary between entries, and the records before it. */
struct boundary {
    uint64_t position;
    uint64_t seq;
};

struct reader {
    struct ring *ring;
    uint64_t units;         /* The size of the ring's data. */
    uint64_t cursor;        /* The position of the next entry to read. */
    struct boundary passed; /* The end of the last entry or loss. */
    struct boundary head;   /* The end of the newest valid entry that has been seen. */
    struct boundary ticket; /* The furthest that writers are known to have been promised. */
    uint64_t first_seq;     /* Records before this one are skipped. */
    bool finishing;         /* The reader ends at `ticket`. */

    uint64_t given_up_before; /* Holes before this position get no more time. */
    uint64_t spoiled_before;  /* Holes before this position may be the work of a lapped writer. */
    uint64_t timed_before;    /* Holes before this position have been waited for, for `waited_ns`. */
    int64_t waited_ns;
    int64_t timeout_ns;
    int64_t looked_ns; /* When the reader last looked ahead. */
    int64_t moved_ns;  /* When the cursor was last in a new place, which was `moved_to`, or at a known hole. */
    uint64_t moved_to;
    uint64_t sweep; /* How far the sweep has come, from the cursor. */
    unsigned glances;

    uint32_t entry_units; /* The size of `entry`, which stands at the cursor, or 0 if it holds none. */
    struct entry entry;
    struct entry loss;
    const struct entry *next;
    int64_t last_time_ns;
    _Alignas(16) uint8_t body[DEVLOG_MAX_ENTRY_BYTES];

    /* An entry with sequences is passed at once, and waits in `item` until its continuations have been joined on. */
    bool joining;
    uint64_t item_position;
    struct entry item;
    struct buffer item_room; /* It has room for all of the item's body. */

    uint64_t window_offset;
    size_t window_bytes;
    _Alignas(16) uint8_t window[WINDOW_BYTES];
};

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}
static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t near_position(const struct ring *ring) {
    return __atomic_load_n(&ring->header->words.near_position, __ATOMIC_RELAXED);
}

static inline uint64_t widen_position(const struct ring *ring, uint32_t position) {
    const uint64_t near = near_position(ring);
    return near + (uint64_t)(int64_t)(int32_t)(position - (uint32_t)near);
}

/* The high half of the first ticket, plus one for each time that the position has carried into it. */
static inline uint64_t count_origin(const struct ring *ring, uint64_t position) {
    return ring->geometry.first_count + (position >> 32);
}

static inline uint64_t widen_seq(const struct ring *ring, uint64_t position, uint32_t count) {
    /* The oldest entry of the largest ring can be 2^30 records behind the recent count, and the newest 2^27 ahead. */
    const uint64_t least = __atomic_load_n(&ring->header->words.near_count, __ATOMIC_RELAXED) - (UINT64_C(3) << 30);
    return least + (uint32_t)(count - (uint32_t)least) - count_origin(ring, position);
}

/* Returns DEVLOG_MAX_ENTRY_BYTES of the ring's data, from where `position` falls. They last until the next call. */
static inline const uint8_t *bytes_at(struct reader *reader, uint64_t position) {
    struct ring *ring = reader->ring;
    const uint64_t offset = (position & (reader->units - 1)) * DEVLOG_UNIT_BYTES;
    if (ring->data != NULL)
        return ring->data + offset;
    if (offset < reader->window_offset ||
        offset + DEVLOG_MAX_ENTRY_BYTES > reader->window_offset + reader->window_bytes) {
        reader->window_offset = offset;
        reader->window_bytes = smaller(WINDOW_BYTES, ring->geometry.data_bytes + DEVLOG_MAX_ENTRY_BYTES - offset);
        ring_read(ring, ring->geometry.data_offset + offset, reader->window, reader->window_bytes);
        ring_refresh_range(ring, offsetof(struct ring_header, words), sizeof ring->header->words);
    }
    return reader->window + (offset - reader->window_offset);
}

#endif
