/* The layout of a ring's journal of launches. docs/protocol.md explains tracks, branches and tags. */
#ifndef DEVLOG_RING_JOURNAL_FORMAT_H
#define DEVLOG_RING_JOURNAL_FORMAT_H

#include <devlog/detail/layout.h>

#include <stdint.h>

#define RING_TRACKS 64U
#define RING_REFUSALS 8U
#define RING_LATE_LAUNCHES 16U /* Once a context is known to have failed, only so many more are journalled. */

/* What a launch, or a graph's node, looks like. */
struct ring_kernel {
    uint32_t name; /* in the heap */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
};

enum ring_launch_flags {
    RING_LAUNCH_REFUSED = 1,  /* `detail` is the reason. */
    RING_LAUNCH_GRAPH = 2,    /* `detail` is a ring_graph, or 0. */
    RING_LAUNCH_CAPTURED = 4, /* It was added to a graph, and not run. */
    RING_LAUNCH_CHAINED = 8,  /* No write follows it, so only a later launch shows that it finished. */
    RING_LAUNCH_UNTRACKED = 16
};

struct ring_launch {
    uint64_t number;   /* From 1. It is 0 while the slot is being rewritten. */
    uint64_t previous; /* The launch before it on its track, or 0. */
    uint64_t stream;
    int64_t queued_ns;
    int64_t finished_ns; /* When the drain thread noticed, or 0. */
    struct ring_kernel kernel;
    uint32_t track;
    uint32_t flags;
    uint32_t detail; /* in the heap */
    uint32_t replay;
    uint64_t reserved;
};
DEVLOG_SIZE_IS(ring_launch, 96);

/* A stream with launches in the journal. */
struct ring_track {
    uint64_t finished; /* A stream write stores a launch's number here, behind it. */
    uint64_t newest;
};

struct ring_refusal {
    struct ring_launch first;
    uint64_t count;
};

/* In the heap, followed by its nodes. With no nodes, devlog couldn't see inside it. */
struct ring_graph {
    uint32_t number;
    uint32_t node_count;
};

/* A kernel in a graph. Its branch's word holds the number of the last node that finished there. For a launch that
 * DEVLOG_LAUNCH captured, `graph` is 0, and a word holds RING_BRANCH_RUNNING | this node's offset while it runs. */
struct ring_node {
    struct ring_kernel kernel;
    uint64_t launch; /* Of a captured launch. */
    uint32_t graph;
    uint32_t number; /* From 1. */
    uint32_t branch;
    uint32_t previous; /* The node before it on its branch, or 0. */
    uint32_t after;    /* A node of another branch that it waits for, or 0. */
    uint32_t reserved;
};
DEVLOG_SIZE_IS(ring_node, 64);

#define RING_BRANCH_RUNNING 0x80000000U
#define RING_TAG_NODE 0x80000000U /* In a tag's high word, beside the replay. Its low word is the node's offset. */

#endif
