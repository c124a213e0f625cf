/* Adds the journal's markers to a graph while it is instantiated or used for an update, and takes them out again.
 *
 * The program's own nodes stay, so its handles remain good for changing the executable graph. Each node gets its
 * dependencies back in their order, since cuGraphExecUpdate pairs two graphs' nodes by that order. */
#ifndef DEVLOG_JOURNAL_GRAPH_MARKERS_H
#define DEVLOG_JOURNAL_GRAPH_MARKERS_H

#include "journal/graph_plan.h"

#define GRAPH_MAX_BRANCHES 64U /* Each is cleared by a stream write ahead of every launch. */

/* Which nodes get markers. It is chosen at instantiation, and every update must follow it, or the driver refuses the
 * update. So it names nodes only by what cuGraphExecUpdate itself compares. */
struct graph_layout {
    uint32_t stride;    /* Along a chain, a marker follows one step in this many. With 0, none follows any. */
    uint64_t gate;      /* If not 0, each node that could carry a fault's aftermath to the host waits at this gate. */
    bool gates_kernels; /* Any kernel might, so even a programmatic edge gets a marker, which looks at the gate. */
    bool marks_sinks;   /* Markers follow the steps that end the graph too. */
    bool *tagged;       /* Whether the kernels at each depth get a marker that tags them. It may be NULL. */
    bool *gated;        /* Whether the kernels and copies there get a gate. It may be NULL too. */
    uint32_t depths;    /* The length of each of those. */
};

/* Returns false if memory ran out. The caller frees `tagged` and `gated`. */
bool graph_layout_choose(struct graph_layout *layout, const struct graph_plan *plan, uint64_t gate, bool gates_kernels);

/* The addresses that the markers use. Any of them may be 0. */
struct graph_words {
    uint64_t branches;
    uint64_t replay_tag;
    uint32_t first_owner; /* Each branch adds its index to this, to claim a tag. */
};

struct graph_markers {
    CUgraph graph;
    const struct graph_plan *plan;
    const struct graph_layout *layout;
    uint32_t *order;           /* The indices of the nodes, in the order in which their markers were added. */
    struct marked_node *nodes; /* One for each node of the plan, or NULL while the graph is as the program made it. */
};

/* Adds the markers, and flags the plan's steps that get none behind them. If it fails, the graph is as it was. */
bool graph_markers_add(struct graph_markers *markers, const struct context *context, const struct graph_words *words);

/* The program's node that a marker or a gate was added for. Any other handle is returned as it is. */
CUgraphNode graph_markers_node_of(const struct graph_markers *markers, CUgraphNode handle);

/* Returns whether there were any. */
bool graph_markers_remove(struct graph_markers *markers);

#endif
