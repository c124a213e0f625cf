/* An entry, checked and decoded: what one warp wrote at one statement. Or a gap in the log. */
#ifndef DEVLOG_RING_ENTRY_H
#define DEVLOG_RING_ENTRY_H

#include "ring/site.h"

struct entry {
    const struct ring *ring;
    const struct site *site; /* NULL for a loss, which has only a ring, a seq, a count, a time and `exact`. */
    uint64_t seq;            /* Of its first record, from 0. */
    uint64_t count;          /* Records. */
    int64_t time_ns;         /* UTC. A loss has the time of a neighbour. */
    const uint8_t *body;     /* Columns, aligned to 4. See entry_word_offset. */
    uint32_t body_bytes;
    uint32_t lanes; /* A record's rank is its place among these. */
    uint32_t shown; /* The lanes to print. A filter may clear some. */
    uint32_t warp;
    uint32_t block[3];      /* For host code, block[0] is the thread's id. */
    uint32_t block_size[2]; /* x and y, or zeros for a block of one dimension. */
    uint32_t graph;         /* These four are 0 where they are unknown. */
    uint32_t node;
    uint32_t replay;
    uint64_t launch;
    uint64_t grid_id;
    bool exact; /* A loss that isn't is a lower bound. */
};

/* Where a record's word is in the body. Fixed words stand in columns of four, then of two, then of one. The strings'
 * words follow, in columns of one, and each string takes as many as its longest needs. */
static inline size_t entry_word_offset(uint32_t fixed_words, size_t count, size_t rank, uint32_t word) {
    const uint32_t width = word < (fixed_words & ~3U) ? 4 : word < (fixed_words & ~1U) ? 2 : 1;
    return ((word & ~(width - 1)) * count + rank * width + (word & (width - 1))) * 4;
}

/* How many columns the string with this length word takes. */
uint32_t entry_string_columns(const struct site *site, uint32_t count, const uint8_t *body, uint32_t length_word);

/* The size of a body of `count` records, from its strings' lengths. False if it can't be right within `available`. */
bool entry_body_bytes(const struct site *site, uint32_t count, const uint8_t *body, size_t available, uint32_t *bytes);

/* Copies the entry that was written for `position` at `from`, with its body to `copy`, then checks and decodes it.
 * Its seq is left as the high half of its ticket. Returns its size in units, or 0 if it is absent or torn. Both
 * places have room for `available` bytes, which are whole units. */
uint32_t entry_take(struct ring *ring, uint32_t position, const uint8_t *from, size_t available, uint8_t *copy,
                    struct entry *entry);

#endif
