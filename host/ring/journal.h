/* Reads a ring's journal of launches. These calls take no lock, and see the tables as they were last read. */
#ifndef DEVLOG_RING_JOURNAL_H
#define DEVLOG_RING_JOURNAL_H

#include "ring/entry.h"

enum launch_state {
    LAUNCH_REFUSED,
    LAUNCH_CAPTURED,  /* It was added to a graph. */
    LAUNCH_UNTRACKED, /* It was accepted, but the journal is light, or too many streams were busy to follow it. */
    LAUNCH_QUEUED,
    LAUNCH_RUNNING, /* It is first in its stream: running, waiting for other work, dead, or only just finished. */
    LAUNCH_FINISHED
};

struct launch {
    uint64_t number;   /* This is 0, and the name is empty, for a running launch that the journal has dropped. */
    uint64_t previous; /* The launch before it on its stream, or 0. */
    enum launch_state state;
    const char *name; /* The kernel's demangled name, which is users' text in the ring's heap. A whole graph has "". */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    uint64_t stream;
    int64_t queued_ns;
    int64_t started_ns;  /* When it came first in its stream, or 0. It is good to about ten milliseconds. */
    int64_t finished_ns; /* This is as good, and is 0 if nobody saw it finish. */
    bool is_graph;
    bool is_light;
    bool captured; /* DEVLOG_LAUNCH put it in a graph, which is being replayed. The replay and stream are unknown. */
    bool chained;  /* It is in a chain of programmatically dependent launches, so it may have finished unseen. */
    bool may_have_finished; /* No checkpoint follows it, and the driver hasn't lately said that it is unfinished. */
    uint32_t grid_id;       /* The low half of its %gridid, or 0 if that is unknown. */
    uint32_t graph;
    uint32_t replay;
    uint32_t node;        /* In a graph, 0 means that devlog can't see inside it, or that no kernel of it is running. */
    uint32_t node_count;  /* How many kernels the graph has, or 0 if devlog can't see inside it. */
    uint64_t position;    /* Where the ring's area holds its graph's nodes, or 0. */
    uint64_t origin;      /* The same for its origin, which ring/journal_origins.h reads, */
    uint64_t node_origin; /* and for its node's. */
    const char *reason;   /* Why the driver refused it. */
    uint64_t refusals;    /* How many times the driver refused it for that reason. */
};

/* Launches are numbered from 1 to state.launch_count. The journal keeps the last geometry.journal_slots of them, and
 * older ones that were unfinished when their turn came to go. Returns false if it doesn't have this one. */
bool journal_get(const struct ring *ring, uint64_t number, struct launch *launch);

/* Describes a kernel of a graph's launch, even if the graph has no markers. Nodes count from 1. `launch` is the graph's
 * launch or any of its nodes. Returns false if the ring doesn't have that node. */
bool journal_get_node(const struct ring *ring, const struct launch *launch, uint32_t number, struct launch *node);

/* Calls `each` for every launch that is kept, oldest first. */
void journal_visit(const struct ring *ring, void (*each)(const struct launch *launch, void *user), void *user);

/* Lists the launches that are running or dead, with a graph's running nodes in its place. Stores at most `most`, oldest
 * first, and returns how many there are. */
size_t journal_running(const struct ring *ring, struct launch *launches, size_t most);

/* Stores the first launch of each distinct refusal, and returns how many there are. */
size_t journal_refusals(const struct ring *ring, struct launch launches[RING_REFUSALS]);

/* Fills in an entry's launch, graph, node and replay from its tag. The entry's grid_id must be set. */
void journal_resolve_tag(struct ring *ring, uint32_t low, uint32_t high, struct entry *entry);

#endif
