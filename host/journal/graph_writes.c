/* Adds the journal's writes to a graph, and takes them out again. */
#include "journal/graph_writes.h"

#include "journal/writes.h"

#include <stdlib.h>

static bool add_node(CUgraphNode *node, const struct context *context, CUgraph graph, struct journal_writes *writes) {
    const CUDA_KERNEL_NODE_PARAMS params = {
        context->write_kernel, 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){writes}};
    return driver.add_kernel_node(node, graph, NULL, 0, &params) == CUDA_SUCCESS;
}

static bool add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to) {
    return driver.add_edges(graph, &from, &to, 1) == CUDA_SUCCESS;
}

static bool surround_step(CUgraphNode pair[2], const struct context *context, CUgraph graph,
                          const struct plan_step *step, const struct graph_words *words) {
    const struct ring_node *node = &step->node;
    const uint32_t tag = words->tags[node->branch];
    const bool tagged = words->tagged[node->number - 1] && tag != NO_TAG;
    struct journal_writes behind = {1, {writes_set_branch(context, words->first_branch + node->branch, node->number)}};
    if (tagged) {
        const size_t offset = words->description + sizeof(struct ring_graph) + (node->number - 1) * sizeof *node;
        struct journal_writes ahead = {1, {writes_set_tag(context, tag, &node->kernel, (uint32_t)offset)}};
        behind.of[behind.count++] = writes_clear_tag(context, tag);
        if (!add_node(&pair[0], context, graph, &ahead) || !add_edge(graph, pair[0], step->handle))
            return false;
    }
    return add_node(&pair[1], context, graph, &behind) && add_edge(graph, step->handle, pair[1]);
}

/* The write on that side of a node, or else the node. */
static CUgraphNode side_of(const struct added_nodes *added, const struct plan_node *node, bool behind) {
    CUgraphNode write = node->number != 0 ? added->handles[2 * (node->number - 1) + behind] : NULL;
    return write != NULL ? write : node->handle;
}

bool graph_writes_add(struct added_nodes *added, const struct context *context, CUgraph graph,
                      const struct graph_plan *plan, const struct graph_words *words) {
    added->handles = calloc(2 * (size_t)plan->step_count, sizeof(CUgraphNode));
    bool done = added->handles != NULL;
    added->count = done ? 2 * (size_t)plan->step_count : 0;
    for (size_t i = 0; done && i < plan->step_count; ++i)
        done = surround_step(&added->handles[2 * i], context, graph, &plan->steps[i], words);
    for (size_t i = 0; done && i < plan->edge_count; ++i) {
        const struct plan_node *from = &plan->nodes[plan->edges[i].from];
        const struct plan_node *to = &plan->nodes[plan->edges[i].to];
        CUgraphNode source = side_of(added, from, true);
        CUgraphNode target = side_of(added, to, false);
        done = (source == from->handle && target == to->handle) || add_edge(graph, source, target);
    }
    if (!done)
        graph_writes_remove(added);
    return done;
}

void graph_writes_remove(struct added_nodes *added) {
    for (size_t i = added->count; i-- > 0;) {
        if (added->handles[i] != NULL)
            driver.destroy_node(added->handles[i]);
    }
    free(added->handles);
    *added = (struct added_nodes){0};
}
