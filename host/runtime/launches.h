/* Writes the journal: notes each launch in the ring, and queues stream writes around it. */
#ifndef DEVLOG_RUNTIME_LAUNCHES_H
#define DEVLOG_RUNTIME_LAUNCHES_H

#include "runtime/kernels.h"

#define NO_TAG UINT32_MAX
#define NO_BRANCH UINT32_MAX

/* The result is one allocation. NULL if memory ran out. */
struct launches *launches_create(void);

/* Makes the launch and journals it. Returns the launch's own status. `dependent` is programmatic dependent launch. */
int launches_run_kernel(struct device *device, const struct devlog_launch_call *call, bool dependent);

struct graph_launch {
    uint32_t description; /* A ring_graph in the heap, or 0. */
    uint32_t replay;
    struct journal_write *ahead; /* Writes to queue ahead of it. */
    unsigned ahead_count;
};

/* The same for a graph. Of `call` it uses only the stream and the launch. */
int launches_run_graph(struct device *device, const struct devlog_launch_call *call, const struct graph_launch *graph);

/* Whether a journalled launch that a write follows is unfinished. */
bool launches_in_flight(const struct device *device);

/* For the drain thread: puts the time on the launches that have finished since. Returns whether there were any. */
bool launches_note_finished(struct device *device, int64_t wall_ns);

/* ---- For graphs, whose writes are constants, so that they keep their words for good. ---- */

/* What a kernel is, with its module bound. */
struct kernel launches_learn(struct device *device, void *handle, const char *name);

/* Whether some graph has been given words of this ring. */
bool launches_serve_graphs(struct device *device);

/* These give NO_BRANCH, NO_TAG or 0 when there is no room. */
uint32_t launches_claim_branches(struct device *device, uint32_t count);
uint32_t launches_claim_graph_tag(struct device *device);
uint32_t launches_add_to_heap(struct device *device, const void *bytes, size_t size);

struct journal_write launches_write_branch(const struct device *device, uint32_t branch, uint32_t value);
struct journal_write launches_set_tag(const struct device *device, uint32_t tag, const struct ring_kernel *kernel,
                                      uint32_t low);
struct journal_write launches_set_tag_high(const struct device *device, uint32_t tag, uint32_t high);
struct journal_write launches_clear_tag(const struct device *device, uint32_t tag);

#endif
