/* Adds the journal's writes to a graph while it is instantiated, and takes them out again.
 *
 * The program's own nodes and edges are never touched, so its handles stay good for updating the executable graph. */
#ifndef DEVLOG_JOURNAL_GRAPH_WRITES_H
#define DEVLOG_JOURNAL_GRAPH_WRITES_H

#include "journal/graph_plan.h"

/* The words that one executable graph writes. An update must keep the same ones, or the driver refuses it. */
struct graph_words {
    uint32_t description; /* Its ring_graph in the heap. */
    uint32_t first_branch;
    uint32_t branch_count;
    uint32_t tags[PLAN_MAX_BRANCHES];
    uint32_t step_count;
    bool *tagged; /* For each step. */
};

struct added_nodes {
    size_t count;
    CUgraphNode *handles; /* For each step, the write ahead of it or NULL, then the one behind it. */
};

/* If it fails, the graph is as it was. */
bool graph_writes_add(struct added_nodes *added, const struct context *context, CUgraph graph,
                      const struct graph_plan *plan, const struct graph_words *words);
void graph_writes_remove(struct added_nodes *added);

#endif
