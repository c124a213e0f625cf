/* Follows an executable graph through its life: it is instantiated, updated, launched and destroyed.
 *
 * Any thread may make these calls, with no lock held. As with the driver, one thread at a time uses one graph. Where a
 * call takes a context, that may be NULL, and then the graph is not journalled. */
#ifndef DEVLOG_JOURNAL_GRAPHS_H
#define DEVLOG_JOURNAL_GRAPHS_H

#include "context/context.h"

/* A call to the driver that instantiates `graph`, or updates an executable graph from it. */
struct graph_call {
    CUgraph graph;
    CUresult (*make)(void *user);
    void *user;
    CUgraphNode *blamed[2]; /* Where the driver stores the nodes that made an update fail. Either may be NULL. */
};

/* Makes the call, once or twice. It stores the executable graph in `*handle` if it succeeds. */
CUresult graphs_instantiate(struct context *context, const struct graph_call *call, const CUgraphExec *handle,
                            unsigned long long flags);

CUresult graphs_update(CUgraphExec handle, const struct graph_call *call);

/* Call this once the driver has given a node of an executable graph these parameters. */
void graphs_note_kernel(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* Of `call` this uses only the stream and the launch. */
CUresult graphs_launch(struct context *context, CUgraphExec handle, const struct devlog_launch_call *call);

/* Call this before the driver destroys it. */
void graphs_destroy(CUgraphExec handle);

#endif
