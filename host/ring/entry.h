/* Checks and decodes an entry, which holds what one warp wrote at one statement. */
#ifndef DEVLOG_RING_ENTRY_H
#define DEVLOG_RING_ENTRY_H

#include "ring/site.h"

/* The largest body. It is that of an entry with its continuations joined on. */
#define ENTRY_MAX_BODY_BYTES (DEVLOG_MAX_ENTRY_BYTES + DEVLOG_MAX_SEQUENCE_BYTES + 4 * DEVLOG_MAX_ARGS)

/* A decoded entry, or a loss: a gap in the log. It owns nothing that it points to. */
struct entry {
    const struct ring *ring;
    const struct site *site; /* NULL for a loss, which has only a ring, a seq, a count, a time and `exact`. */
    uint64_t seq;            /* The number of its first record in the ring's sequence, which starts at 0. */
    uint64_t count;          /* How many records it holds, or how many were lost. */
    int64_t time_ns;         /* In UTC. A loss takes the time of an entry next to it. */
    const uint8_t *body;     /* The values, in columns, aligned to 4 bytes. See entry_word_offset. */
    uint32_t body_bytes;     /* After the columns come the sequences' bytes, in whole words, as far as they arrived. */
    uint32_t lanes;          /* A mask of the lanes that have a record. A record's rank is its place among them. */
    uint32_t shown;          /* The lanes to print. A filter may clear some. */
    uint32_t warp;
    uint32_t block[3];      /* For host code, block[0] is the thread's id. */
    uint32_t block_size[2]; /* blockDim.x and blockDim.y, or zeros if the block has one dimension. */
    uint32_t graph;         /* This, `node`, `replay` and `launch` are 0 where they are unknown. */
    uint32_t node;
    uint32_t replay;
    uint64_t launch;
    uint64_t grid_id;
    bool exact; /* False for a loss whose count is only a lower bound. */
};

/* Where a record's word is in the body. Fixed words stand in columns of four, then of two, then of one. The strings'
 * words follow, in columns of one, and each string takes as many as its longest needs. */
static inline size_t entry_word_offset(uint32_t fixed_words, size_t count, size_t rank, uint32_t word) {
    const uint32_t width = word < (fixed_words & ~3U) ? 4 : word < (fixed_words & ~1U) ? 2 : 1;
    return ((word & ~(width - 1)) * count + rank * width + (word & (width - 1))) * 4;
}

/* How many columns the string with this length word takes. */
uint32_t entry_string_columns(const struct site *site, uint32_t count, const uint8_t *body, uint32_t length_word);

/* Works out the size of a body of `count` records from its strings' lengths. That leaves out its sequences. Returns
 * false if a length is impossible, or the body would not fit in `available` bytes. */
bool entry_body_bytes(const struct site *site, uint32_t count, const uint8_t *body, size_t available, uint32_t *bytes);

/* The size of an entry's own columns, and the size of its body once all its sequences are joined on. */
uint32_t entry_own_bytes(const struct entry *entry);
uint32_t entry_whole_bytes(const struct entry *entry);

/* entry_take gives a continuation as an entry of no records, which has only a ring, a seq and a body. */
static inline bool entry_is_continuation(const struct entry *entry) {
    return entry->count == 0;
}

/* Joins the next continuation on to an entry that is not yet whole. `body` is that entry's body, with room for it. */
void entry_continue(struct entry *entry, uint8_t *body, const struct entry *continuation);

/* Copies the entry that was written at `from` for `position`, with its body going to `copy`, and then checks and
 * decodes it. `from` and `copy` both have `available` bytes, which are whole units. Returns the entry's size in units,
 * or 0 if it is absent or torn. `seq` is left as the high half of the entry's ticket, for the caller to widen. */
uint32_t entry_take(struct ring *ring, uint32_t position, const uint8_t *from, size_t available, uint8_t *copy,
                    struct entry *entry);

#endif
