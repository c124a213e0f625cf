/* A marker is a small kernel that the journal queues beside the program's own. This is its parameter and its work.
 *
 * The work is plain C that compiles for the GPU and for the CPU, so that tests can run the real thing with no GPU.
 *
 * Markers share out the control block's tags among themselves. The even slots belong to streams, and the odd ones are
 * claimed by a graph's kernels for as long as each runs. An odd slot's `used` word says who has it. */
#ifndef DEVLOG_CUDA_MARKER_H
#define DEVLOG_CUDA_MARKER_H

#include "ring/journal_format.h"

#include <devlog/detail/filter_layout.h>

#define MARKER_THREADS 32U
#define MARKER_SLOT_FREE 1U /* As `used`: the slot is in the list that statements search, and nobody has it. */

enum marker_action {
    MARKER_ONLY_STORE = 0,
    MARKER_TAG_LAUNCH = 1, /* Tags the kernel that is launched next, in a stream. */
    MARKER_TAG_NODE = 2,   /* Tags the kernel that follows in a graph. */
    MARKER_UNTAG_NODE = 3
};

/* Addresses are as the GPU sees them, and 0 leaves that step out. */
struct marker {
    uint64_t gate;          /* The marker does nothing until this word is 0. */
    uint64_t checkpoint;    /* It stores `passed` in this word of 64 bits, */
    uint64_t branch;        /* and in this word of 32. */
    uint64_t passed;        /* The number of the launch, or of the node, that has finished. */
    uint64_t tags;          /* The control block's list of tags. */
    uint64_t running;       /* The struct devlog_running that goes with each of those. It is never 0 if `tags` isn't. */
    uint64_t tag;           /* The launch's number, or a graph's tag. */
    uint64_t replay_tag;    /* A word with the bits of the tag that change at each replay. */
    uint64_t grid;          /* The `grid` word of the launch's track. */
    uint64_t captured;      /* The ring's slots for captured launches. */
    uint32_t action;        /* enum marker_action */
    uint32_t owner;         /* In a stream, the track. In a graph, a number above 1 that no running kernel shares. */
    uint32_t kernel_number; /* The number by which the filter knows the kernel. */
    struct ring_kernel kernel;
};

// NOLINTBEGIN(performance-no-int-to-ptr)
#ifdef __CUDACC__
#define MARKER_FUNCTION __device__ __forceinline__
#define MARKER_STORE(type, address, value) (*(volatile type *)(address) = (value))
#define MARKER_LOAD(type, address) (*(const volatile type *)(address))
#define MARKER_SWAP(word, from, to) atomicCAS(word, from, to)
#else
#define MARKER_FUNCTION static inline
#define MARKER_STORE(type, address, value) __atomic_store_n((type *)(address), value, __ATOMIC_RELEASE)
#define MARKER_LOAD(type, address) __atomic_load_n((const type *)(address), __ATOMIC_ACQUIRE)
#define MARKER_SWAP(word, from, to) __sync_val_compare_and_swap(word, from, to)
#endif

MARKER_FUNCTION uint32_t marker_shape(const struct marker *marker) {
    const uint32_t *grid = marker->kernel.grid;
    const uint32_t *block = marker->kernel.block;
    return devlog_shape_key(grid[0], grid[1], grid[2], block[0], block[1], block[2]);
}

MARKER_FUNCTION void marker_set_tag(const struct marker *marker, struct devlog_tag *slot, uint64_t tag) {
    MARKER_STORE(uint32_t, &slot->low, (uint32_t)tag);
    MARKER_STORE(uint32_t, &slot->high, (uint32_t)(tag >> 32));
    MARKER_STORE(uint32_t, &slot->shape, marker_shape(marker));
}

MARKER_FUNCTION void marker_set_running(const struct marker *marker, uint32_t slot, uint32_t grid, uint64_t launch) {
    struct devlog_running *running = (struct devlog_running *)marker->running + slot;
    MARKER_STORE(uint64_t, &running->launch, launch);
    MARKER_STORE(uint32_t, &running->kernel, marker->kernel_number);
    MARKER_STORE(uint32_t, &running->grid, grid);
}

/* The launch's number in a graph's tag. It is 0 if the tag has the graph and the replay in its place. */
MARKER_FUNCTION uint64_t marker_launch_in(uint64_t tag) {
    return (tag & RING_TAG_BY_LAUNCH) != 0 ? tag << 1 >> (RING_TAG_SHIFT + 1U) : 0U;
}

/* A statement takes a tag only if no other has its shape, and a stream's tag outlasts its launch. So streams' tags of
 * this shape are cleared. That is safe even if their kernels still run, since a checked tag names only one grid. */
MARKER_FUNCTION void marker_clear_rivals(const struct marker *marker, uint32_t thread, uint32_t own_slot) {
    struct devlog_tag *tags = (struct devlog_tag *)marker->tags;
    for (uint32_t slot = 2U * thread; slot < DEVLOG_TAG_SLOTS; slot += 2U * MARKER_THREADS) {
        if (slot != own_slot && MARKER_LOAD(uint32_t, &tags[slot].shape) == marker_shape(marker))
            MARKER_STORE(uint32_t, &tags[slot].shape, 0U);
    }
}

/* The driver numbers a context's grids in the order of their launches, so the next launch's id follows the marker's. */
MARKER_FUNCTION void marker_tag_launch(const struct marker *marker, uint32_t thread, uint32_t grid_id) {
    struct devlog_tag *tags = (struct devlog_tag *)marker->tags;
    const uint32_t own_slot = 2U * marker->owner % DEVLOG_TAG_SLOTS;
    marker_clear_rivals(marker, thread, own_slot);
    for (uint32_t slot = thread; slot <= own_slot; slot += MARKER_THREADS)
        MARKER_SWAP(&tags[slot].used, 0U, MARKER_SLOT_FREE);
    if (thread != 0)
        return;
    marker_set_tag(marker, &tags[own_slot], ring_tag_checked(marker->tag, grid_id + 1U));
    marker_set_running(marker, own_slot, devlog_grid_key(marker_shape(marker), grid_id + 1U), marker->tag);
    MARKER_STORE(uint64_t, marker->grid, marker->tag << 32 | (uint32_t)(grid_id + 1U));
}

MARKER_FUNCTION void marker_show_captured(const struct marker *marker, uint32_t slot) {
    struct ring_captured *captured = (struct ring_captured *)marker->captured + slot / 2U;
    MARKER_STORE(uint32_t, &captured->kernel.name, marker->kernel.name);
    MARKER_STORE(uint32_t, &captured->kernel.shared_bytes, marker->kernel.shared_bytes);
    for (uint32_t axis = 0; axis < 3U; ++axis) {
        MARKER_STORE(uint32_t, &captured->kernel.grid[axis], marker->kernel.grid[axis]);
        MARKER_STORE(uint32_t, &captured->kernel.block[axis], marker->kernel.block[axis]);
    }
    MARKER_STORE(uint64_t, &captured->launch, marker_launch_in(marker->tag));
}

MARKER_FUNCTION void marker_tag_node(const struct marker *marker, uint32_t thread) {
    struct devlog_tag *tags = (struct devlog_tag *)marker->tags;
    marker_clear_rivals(marker, thread, DEVLOG_TAG_SLOTS);
    for (uint32_t slot = 1; thread == 0 && slot < DEVLOG_TAG_SLOTS; slot += 2U) {
        if (MARKER_LOAD(uint32_t, &tags[slot].used) == 0) {
            MARKER_SWAP(&tags[slot - 1U].used, 0U, MARKER_SLOT_FREE);
            MARKER_SWAP(&tags[slot].used, 0U, MARKER_SLOT_FREE);
        }
        if (MARKER_SWAP(&tags[slot].used, MARKER_SLOT_FREE, marker->owner) != MARKER_SLOT_FREE)
            continue;
        const uint64_t replay = marker->replay_tag != 0 ? MARKER_LOAD(uint64_t, marker->replay_tag) : 0U;
        marker_set_tag(marker, &tags[slot], marker->tag | replay);
        marker_set_running(marker, slot, marker_shape(marker), marker_launch_in(marker->tag | replay));
        if (marker->captured != 0)
            marker_show_captured(marker, slot);
        return;
    }
}

MARKER_FUNCTION void marker_untag_node(const struct marker *marker) {
    struct devlog_tag *tags = (struct devlog_tag *)marker->tags;
    for (uint32_t slot = 1, used = MARKER_SLOT_FREE; used != 0 && slot < DEVLOG_TAG_SLOTS; slot += 2U) {
        used = MARKER_LOAD(uint32_t, &tags[slot].used);
        if (used != marker->owner)
            continue;
        MARKER_STORE(uint32_t, &tags[slot].shape, 0U);
        marker_set_running(marker, slot, 0U, 0U);
        if (marker->captured != 0)
            MARKER_STORE(uint64_t, &((struct ring_captured *)marker->captured)[slot / 2U].launch, 0U);
#ifdef __CUDACC__
        __threadfence(); /* The slot's next owner must not have its tag undone by the stores above. */
#endif
        if (MARKER_SWAP(&tags[slot].used, marker->owner, MARKER_SLOT_FREE) == marker->owner)
            return;
    }
}

MARKER_FUNCTION int marker_is_held(const struct marker *marker) {
    return marker->gate != 0 && MARKER_LOAD(uint32_t, marker->gate) != 0;
}

/* What each of the marker's threads does once the gate is open. */
MARKER_FUNCTION void marker_run(const struct marker *marker, uint32_t thread, uint32_t grid_id) {
    if (marker->action == MARKER_TAG_LAUNCH)
        marker_tag_launch(marker, thread, grid_id);
    if (marker->action == MARKER_TAG_NODE)
        marker_tag_node(marker, thread);
    if (thread != 0)
        return;
    if (marker->action == MARKER_UNTAG_NODE)
        marker_untag_node(marker);
    if (marker->checkpoint != 0)
        MARKER_STORE(uint64_t, marker->checkpoint, marker->passed);
    if (marker->branch != 0)
        MARKER_STORE(uint32_t, marker->branch, (uint32_t)marker->passed);
}
// NOLINTEND(performance-no-int-to-ptr)

#endif
