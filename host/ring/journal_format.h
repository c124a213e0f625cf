/* The layout of a ring's journal of launches. docs/protocol.md explains tracks, checkpoints, branches and tags. */
#ifndef DEVLOG_RING_JOURNAL_FORMAT_H
#define DEVLOG_RING_JOURNAL_FORMAT_H

#include <devlog/detail/layout.h>

#include <stdint.h>

#define RING_TRACKS 64U    /* Format 1 follows this many streams at once, in its header. */
#define RING_STREAMS 1024U /* Format 2 follows this many, in a section. */
#define RING_REFUSALS 8U
#define RING_LATE_LAUNCHES 16U /* Once a context is known to have failed, only this many more are journalled. */

/* The kernel and the shape of a launch, or of a graph's node. */
struct ring_kernel {
    uint32_t name; /* The offset of the kernel's name in the heap. */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
};

enum ring_launch_flags {
    RING_LAUNCH_REFUSED = 1,         /* The driver refused it. `detail` is the offset of the reason in the heap. */
    RING_LAUNCH_GRAPH = 2,           /* In format 1, `detail` is then the offset of a ring_graph in the heap, or 0. */
    RING_LAUNCH_CAPTURED = 4,        /* It was added to a graph, and not run. */
    RING_LAUNCH_CHAINED = 8,         /* In format 1: the next launch on its stream may start before it ends. */
    RING_LAUNCH_UNTRACKED = 16,      /* It has no track, so nothing says when it ends. */
    RING_LAUNCH_DEPENDENT = 32,      /* It may start before the launch ahead of it ends. `chain_span` is set. */
    RING_LAUNCH_NUMBERED_GRAPH = 64, /* `detail` is the graph's number, and `position` is that of a ring_nodes, or 0. */
    RING_LAUNCH_HAS_ORIGIN = 128,    /* `position` is that of a ring_origin instead. A graph's leads on to its nodes. */
    RING_LAUNCH_LIGHT = 256          /* It is untracked because the journal is light. */
};

struct ring_launch {
    uint64_t number;   /* Launches count from 1. This is 0 while the slot is being rewritten. */
    uint64_t previous; /* The launch before it on its track, or 0. */
    uint64_t stream;
    int64_t queued_ns;
    int64_t finished_ns; /* When the drain thread noticed that it had finished, or 0. */
    struct ring_kernel kernel;
    uint32_t track;
    uint32_t flags;  /* enum ring_launch_flags */
    uint32_t detail; /* The flags say what this means. */
    union {
        uint32_t replay;     /* For a graph: how many times it has been launched, this time included. */
        uint32_t chain_span; /* `number` less that of the launch which its whole chain waits for. */
    };
    uint64_t position; /* Where the ring's area holds more about this launch, or 0. */
};
DEVLOG_SIZE_IS(ring_launch, 96);

/* How far one stream has come. */
struct ring_track {
    uint64_t finished; /* The GPU stores a launch's number here when it passes a checkpoint after that launch. */
    uint64_t newest;   /* The host stores the number of the last launch that the driver accepted. */
};

/* A track of format 2. The host learns by asking the driver how its newest launches are doing. */
struct ring_stream {
    struct ring_track track;
    uint64_t seen_finished;  /* The last launch that the driver has said is finished. */
    int64_t seen_running_ns; /* When the driver last said that the newest launch was unfinished, or 0. */
    uint64_t grid; /* A marker stores the low half of a launch's number << 32 | the low half of its grid id. */
    uint64_t reserved[3];
};
DEVLOG_SIZE_IS(ring_stream, 64);

/* A launch that DEVLOG_LAUNCH added to a graph, and that is running now. Its own markers store this. */
struct ring_captured {
    uint64_t launch; /* This is 0 while the slot is free. */
    struct ring_kernel kernel;
    uint64_t reserved[3];
};
DEVLOG_SIZE_IS(ring_captured, 64);

#define RING_CAPTURED_SLOTS (DEVLOG_TAG_SLOTS / 2U)
#define RING_HELD_SLOTS 2048U
#define RING_HELD_TRIES 16U

/* The contents of the section RING_SECTION_TRACKS. */
struct ring_streams {
    struct ring_stream streams[RING_STREAMS];
    struct ring_captured captured[RING_CAPTURED_SLOTS];
    struct ring_launch held[RING_HELD_SLOTS]; /* Launches that were unfinished when the journal reused their slots. */
};

/* A held launch is in one of RING_HELD_TRIES slots, and this gives each of them. */
DEVLOG_INLINE uint32_t ring_held_slot(uint64_t number, uint32_t attempt) {
    return (uint32_t)((number + attempt * 129U) % RING_HELD_SLOTS);
}

struct ring_refusal {
    struct ring_launch first;
    uint64_t count;
};

/* In format 1 a graph is this in the heap, followed by its nodes. It has none if devlog couldn't see inside it. */
struct ring_graph {
    uint32_t number;
    uint32_t node_count;
};

/* In format 2 a graph is this in the area, followed by its nodes. Their branches count from `first_branch`. */
struct ring_nodes {
    uint32_t first_branch;
    uint32_t node_count;
};

#define RING_MAX_NODES 65536U
#define RING_NODE_UNMARKED 1U       /* No marker follows the node, so only a later node shows that it has finished. */
#define RING_NO_BRANCHES UINT32_MAX /* As `first_branch`: the graph has no markers, so its progress is unknown. */

/* A kernel in a graph. Its branch's word holds the number of the last node that has finished on that branch. */
struct ring_node {
    struct ring_kernel kernel;
    union {
        uint64_t launch; /* Format 1 has a node for each launch that DEVLOG_LAUNCH captured. This is its number. */
        uint64_t origin; /* In format 2: how far the node's ring_origin is from the ring_nodes, or 0. */
    };
    uint32_t graph;  /* In format 1: the graph's number, or 0 for such a launch. */
    uint32_t number; /* Nodes count from 1. */
    uint32_t branch;
    uint32_t previous; /* The node before it on its branch, or 0. */
    uint32_t after;    /* A node of another branch that it waits for, or 0. */
    uint32_t flags;
};
DEVLOG_SIZE_IS(ring_node, 64);

/* In format 1, a branch's word holds this and a node's offset in the heap while that captured launch runs. */
#define RING_BRANCH_RUNNING 0x80000000U

/* ---- Tags: the 64 bits by which an entry names its launch. Without either of these bits a tag is a launch's number.
 */

#define RING_TAG_NODE 0x80000000U    /* In the high word: the kernel is in a graph. */
#define RING_TAG_CHECKED 0x40000000U /* In the high word, without RING_TAG_NODE: see ring_tag_checked. */

/* A stream's tag outlasts its launch, so a later kernel may pick it up. This form is valid for one grid only. It holds
 * 40 bits of the launch's number, and 22 bits of a hash of that and the grid's id. */
DEVLOG_INLINE uint64_t ring_tag_checked(uint64_t launch, uint32_t grid_id) {
    const uint32_t low = (uint32_t)launch;
    const uint32_t check = (devlog_mix(0, low) + grid_id) & 0x3fffffU;
    return (uint64_t)(RING_TAG_CHECKED | ((uint32_t)(launch >> 32) & 0xffU) << 22 | check) << 32 | low;
}

/* With RING_TAG_NODE, format 1 has a node's offset in the heap in the low word, and the replay in the high word.
 * Format 2 sets bit 0, which no offset has. Bits 2 to 18 are the node's number. The 44 bits from RING_TAG_SHIFT on are
 * the launch's number if bit 1 is set, and otherwise the graph's number << RING_TAG_REPLAY_BITS | the replay. */
#define RING_TAG_INLINE 1U
#define RING_TAG_BY_LAUNCH 2U
#define RING_TAG_NODE_SHIFT 2U
#define RING_TAG_SHIFT 19U
#define RING_TAG_REPLAY_BITS 24U
#define RING_TAG_GRAPH_BITS 20U

/* A graph's tag, less its node. A graph and a replay are still known once the journal has dropped the launch, so they
 * are used wherever they fit. `graph` is 0 for a launch that DEVLOG_LAUNCH captured. */
DEVLOG_INLINE uint64_t ring_tag_in_graph(uint64_t launch, uint32_t graph, uint32_t replay) {
    const uint64_t form = (uint64_t)RING_TAG_NODE << 32 | RING_TAG_INLINE;
    if (graph != 0 && graph >> RING_TAG_GRAPH_BITS == 0 && replay >> RING_TAG_REPLAY_BITS == 0)
        return form | ((uint64_t)graph << RING_TAG_REPLAY_BITS | replay) << RING_TAG_SHIFT;
    return form | RING_TAG_BY_LAUNCH | launch << RING_TAG_SHIFT;
}

#endif
