/* Reads a CUDA graph, puts its kernels in order, and deals them into branches. It changes nothing in the graph. */
#ifndef DEVLOG_JOURNAL_GRAPH_PLAN_H
#define DEVLOG_JOURNAL_GRAPH_PLAN_H

#include "base/buffer.h"
#include "context/context.h"

/* An edge, as one of the dependencies of the node that it leads to. */
struct plan_edge {
    uint32_t from; /* An index in `nodes`. */
    struct graph_edge_data data;
};

struct plan_node {
    CUgraphNode handle;
    CUgraphNodeType type;
    uint32_t step;       /* Its number among the steps, from 1, or 0 if it isn't one. */
    uint32_t first_edge; /* Its dependencies start here in `edges`, in the order in which they were added. */
    uint32_t edges_in;
    uint32_t edges_out;
    bool programmatic_in; /* One of its dependencies may still be running when it starts. */
    bool programmatic_out;
    uint32_t kernel_number; /* As in struct kernel: it is 0 unless the node is a kernel with statements. */

    /* These two are the same for the nodes that cuGraphExecUpdate would pair, in whatever order they were made. */
    uint32_t depth;    /* The length of the longest path to it. */
    uint64_t ancestry; /* A hash of its type and of its dependencies' ancestries. */
};

struct graph_plan {
    uint32_t node_count;
    struct plan_node *nodes;
    struct plan_edge *edges;
    uint32_t step_count;     /* A step is a kernel, or a child graph, which counts as one. */
    struct ring_node *steps; /* Each comes after all that it waits for. */
    struct buffer origins;   /* The steps' origins. A step's `origin` is an offset in this, plus one, or 0. */
    uint32_t branch_count;
    bool editable;    /* Markers can be added to the graph and taken out again. */
    bool hides_order; /* A child graph or a conditional node has work that may follow a kernel, out of reach. */
    bool hides_exits; /* Some of that work is of a kind that reaches the host: see graph_node_reaches_host. */
};

/* Returns false if the graph can't be read. Either way the caller frees the plan. It also binds the module of every
 * kernel that it can see, so the caller holds no lock. */
bool graph_plan_make(struct graph_plan *plan, struct context *context, CUgraph graph);
void graph_plan_free(struct graph_plan *plan);

/* Whether a node of this type can have an effect beyond the GPU, even if kernels see none of the host's memory. */
bool graph_node_reaches_host(CUgraphNodeType type);

/* Looks up the kernel of a node that has these parameters, and binds its module. It adds the node's ring_origin and
 * arguments to `origins`, and returns the `number` of its struct kernel. With `is_new` the calling thread has just
 * given the node these parameters, and that is remembered for an instantiation. */
uint32_t graph_describe_kernel(struct context *context, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                               bool is_new, struct ring_kernel *kernel, struct buffer *origins);

#endif
