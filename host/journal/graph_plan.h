/* Reads a CUDA graph, and plans how the journal can follow it. */
#ifndef DEVLOG_JOURNAL_GRAPH_PLAN_H
#define DEVLOG_JOURNAL_GRAPH_PLAN_H

#include "journal/launches.h"

#define PLAN_MAX_BRANCHES (DRIVER_MAX_WRITES / 2) /* Each takes two writes ahead of a launch. */

struct plan_node {
    CUgraphNode handle;
    uint32_t number;  /* Among the steps, from 1, or 0 if it isn't one. */
    uint32_t waiting; /* Its dependencies that aren't yet in order. */
    size_t first_edge;
};

struct plan_edge {
    uint32_t from;
    uint32_t to;
};

/* A kernel node, or a child graph, which counts as one. */
struct plan_step {
    struct ring_node node; /* Its branch counts from 0, and its graph is unset. */
    CUgraphNode handle;
    bool has_statements;
};

struct graph_plan {
    bool followable; /* Whether writes may be added to the graph. If not, ignore the rest. */
    size_t node_count;
    struct plan_node *nodes;
    size_t edge_count;
    struct plan_edge *edges; /* In order of `from`. */
    uint32_t step_count;
    struct plan_step *steps; /* Each after all that it waits for. */
    uint32_t branch_count;
};

/* It also binds the module of every kernel that it can see, followable or not. */
void graph_plan_make(struct graph_plan *plan, struct context *context, CUgraph graph);
void graph_plan_free(struct graph_plan *plan);

/* The handle that a kernel node is launched by. */
static inline void *graph_kernel_handle(const CUDA_KERNEL_NODE_PARAMS *node) {
    return node->func != NULL ? (void *)node->func : (void *)node->kern;
}

#endif
