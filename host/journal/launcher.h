/* Makes a launch, and queues the journal's writes around it. */
#ifndef DEVLOG_JOURNAL_LAUNCHER_H
#define DEVLOG_JOURNAL_LAUNCHER_H

#include "context/context.h"

/* Makes the launch and journals it. Returns the launch's own status. `dependent` is programmatic dependent launch. */
int launcher_run_kernel(struct context *context, const struct devlog_launch_call *call, bool dependent);

/* Makes a launch for DEVLOG_LAUNCH in a linked program. */
int launcher_run_linked(const struct devlog_launch_call *call);

struct graph_launch {
    uint32_t description; /* A ring_graph in the heap, or 0. */
    uint32_t replay;
    struct journal_write *ahead; /* Writes to queue ahead of it. */
    unsigned ahead_count;
};

/* The same for a graph. Of `call` it uses only the stream and the launch. */
int launcher_run_graph(struct context *context, const struct devlog_launch_call *call,
                       const struct graph_launch *graph);

#endif
