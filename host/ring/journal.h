/* Reads a ring's journal of launches. It sees the tables as they were last read. */
#ifndef DEVLOG_RING_JOURNAL_H
#define DEVLOG_RING_JOURNAL_H

#include "ring/entry.h"

enum launch_state {
    LAUNCH_REFUSED,
    LAUNCH_CAPTURED,  /* Added to a graph. */
    LAUNCH_UNTRACKED, /* Accepted, but too many streams were busy to follow it. */
    LAUNCH_QUEUED,
    LAUNCH_RUNNING, /* First in its stream: running, waiting for other work, or dead. */
    LAUNCH_FINISHED
};

struct launch {
    uint64_t number;   /* 0, with an empty name, for a running launch that is too old to be in the journal still. */
    uint64_t previous; /* The launch before it on its stream, or 0. */
    enum launch_state state;
    const char *name; /* Demangled. Users' text, in the ring's heap. For a whole graph it is "". */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    uint64_t stream;
    int64_t queued_ns;
    int64_t started_ns;  /* When it came first in its stream, or 0. Like the next, it is good to a few milliseconds. */
    int64_t finished_ns; /* 0 if nobody saw it finish. */
    bool is_graph;
    bool captured; /* DEVLOG_LAUNCH put it in a graph, which is being replayed. The replay and stream are unknown. */
    bool chained;  /* It is in a chain of programmatically dependent launches, so it may have finished unseen. */
    bool may_have_finished; /* Nothing was queued behind it that would have shown its end. */
    uint32_t grid_id;       /* The low half of its %gridid, or 0 if that is unknown. */
    uint32_t graph;
    uint32_t replay;
    uint32_t node;       /* In a graph, 0 means that devlog can't see inside it, or that no kernel of it is running. */
    uint32_t node_count; /* The graph's kernels, or 0 if it can't see inside. */
    const char *reason;  /* Why it was refused, */
    uint64_t refusals;   /* and how many times. */
};

/* Launches are numbered from 1 to state.launch_count. The last geometry.journal_slots of them are kept. */
bool journal_get(const struct ring *ring, uint64_t number, struct launch *launch);

/* Calls `each` for all that are kept, oldest first. */
void journal_visit(const struct ring *ring, void (*each)(const struct launch *launch, void *user), void *user);

/* The launches that are running or dead, with a graph's running nodes in its place. Stores at most `most`, oldest
 * first, and returns how many there are. */
size_t journal_running(const struct ring *ring, struct launch *launches, size_t most);

/* The first of each distinct refusal. Returns how many. */
size_t journal_refusals(const struct ring *ring, struct launch launches[RING_REFUSALS]);

/* Fills an entry's launch, graph, node and replay from its tag. */
void journal_resolve_tag(struct ring *ring, uint32_t low, uint32_t high, struct entry *entry);

#endif
