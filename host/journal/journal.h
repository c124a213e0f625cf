/* The state that a context's journal shares among its files. Other rooms use launches.h, launcher.h and graphs.h.
 *
 * docs/architecture.md gives the order of the locks. */
#ifndef DEVLOG_JOURNAL_JOURNAL_H
#define DEVLOG_JOURNAL_JOURNAL_H

#include "context/context.h"
#include "journal/kernels.h"
#include "stack/stack.h"

#define JOURNAL_BRANCH_PAIRS (CONTEXT_BRANCH_WORDS / 2U)

struct launches {
    struct ring_streams *streams; /* The ring's section of tracks. */
    bool is_light;                /* Nothing is added to streams or graphs, so no launch has a track. */
    struct kernels kernels;

    /* This lock guards the ring's slots, heap and area, and the members down to `poll_lock`. It is never held across a
     * call to the driver. */
    pthread_mutex_t lock;
    uint64_t count;
    uint32_t texts[4096];              /* Offsets in the heap by hash, so that an object is seldom stored twice. */
    uint64_t stream_ids[RING_STREAMS]; /* Which stream has each track now. */
    struct track *tracks[RING_STREAMS];
    atomic_uint track_count; /* Any thread may read this, and then that many of `tracks`. */
    bool pair_taken[JOURNAL_BRANCH_PAIRS];

    pthread_mutex_t poll_lock;     /* One thread at a time asks the driver about the tracks. Others don't wait. */
    _Atomic int64_t next_poll_ns;  /* An optional poll before this time would cost too large a share. */
    _Atomic uint64_t last_stream;  /* The stream of the latest launch. */
    _Atomic int64_t turn_since_ns; /* When a thread began a launch that a marker tags, or 0. */
    atomic_bool has_tagged;
    _Atomic uint64_t late_count; /* Launches since the context failed. */
    atomic_uint graphs_served;   /* How many executable graphs may hold addresses in this ring. */
    atomic_bool has_captures;    /* DEVLOG_LAUNCH has put such addresses in a graph whose end devlog won't see. */

    /* The allocations' lock guards changes to these three. `memory` is NULL until the first launch. */
    _Atomic(struct ring_memory *) memory;
    size_t memory_slots;
    atomic_bool has_host_ranges;

    atomic_bool sees_pageable_memory; /* This GPU's kernels can reach all of the host's memory. */

    /* These give each stack's and each frame's offset in the heap by its id, or 0 until it is there. */
    _Atomic uint32_t stack_offsets[STACK_MOST_STACKS];
    _Atomic uint32_t frame_offsets[STACK_MOST_FRAMES];
};

/* Where the GPU sees something that is in the ring's tables. */
static inline uint64_t journal_gpu_address(const struct context *context, const void *in_ring) {
    return context->address + (uint64_t)((const char *)in_ring - (const char *)context->store.ring->header);
}

#endif
