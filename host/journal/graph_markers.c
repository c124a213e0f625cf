/* Adds the journal's markers to a graph, and takes them out again. */
#include "journal/graph_markers.h"

#include "cuda/marker.h"
#include "journal/gate.h"
#include "journal/stream_ops.h"

#include <stdlib.h>
#include <string.h>

/* The driver takes as long to instantiate a marker as any other node, so a huge graph gets about this many. */
#define MOST_MARKERS 2048U

struct marked_node {
    CUgraphNode gate; /* This comes before the marker ahead. */
    CUgraphNode ahead;
    CUgraphNode behind;
    bool rewired; /* Its dependencies have been removed, and others may have been added in their place. */
};

static bool is_handed_shared_memory(const struct graph_plan *plan, const struct plan_node *node) {
    const uint64_t offset = node->step != 0 && !plan->origins.failed ? plan->steps[node->step - 1].origin : 0;
    const struct ring_origin *origin = offset != 0 ? (const void *)(plan->origins.bytes + offset - 1) : NULL;
    for (size_t at = 0; origin != NULL && at + sizeof(uint64_t) <= origin->bytes; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)(origin + 1) + at, sizeof word);
        if (gate_is_shared_address(word))
            return true;
    }
    return false;
}

static bool copies_to_shared_memory(const struct plan_node *node) {
    CUDA_MEMCPY3D copy;
    return driver.node_copy(node->handle, &copy) != CUDA_SUCCESS || copy.dstMemoryType == CU_MEMORYTYPE_HOST ||
           (copy.dstMemoryType != CU_MEMORYTYPE_ARRAY && gate_is_needed_for(copy.dstDevice));
}

static bool set_at_depth(bool **flags, const struct graph_plan *plan, const struct plan_node *node) {
    if (*flags == NULL && (*flags = calloc(plan->node_count, sizeof(bool))) == NULL)
        return false;
    return (*flags)[node->depth] = true;
}

bool graph_layout_choose(struct graph_layout *layout, const struct graph_plan *plan, uint64_t gate,
                         bool gates_kernels) {
    const bool followed = plan->branch_count <= GRAPH_MAX_BRANCHES && plan->step_count <= RING_MAX_NODES;
    *layout = (struct graph_layout){.stride = gates_kernels ? 1
                                              : followed    ? (plan->step_count + MOST_MARKERS - 1) / MOST_MARKERS
                                                            : 0,
                                    .gate = gate,
                                    .gates_kernels = gates_kernels,
                                    .depths = plan->node_count};
    for (uint32_t i = 0; i < plan->node_count; ++i) {
        const struct plan_node *node = &plan->nodes[i];
        const bool wants_tag = followed && node->kernel_number != 0;
        const bool wants_gate =
            gate != 0 && node->edges_in > 0 &&
            (node->type == CU_GRAPH_NODE_TYPE_MEMCPY ? copies_to_shared_memory(node)
                                                     : gates_kernels && is_handed_shared_memory(plan, node));
        if ((wants_tag && !set_at_depth(&layout->tagged, plan, node)) ||
            (wants_gate && !set_at_depth(&layout->gated, plan, node)))
            return false;
        layout->marks_sinks |= wants_tag && node->edges_out == 0;
    }
    return true;
}

static bool is_set_for(const struct graph_layout *layout, const bool *flags, const struct plan_node *node) {
    return flags != NULL && node->depth < layout->depths && flags[node->depth];
}

/* A marker on a programmatic edge makes it a plain one, so the two kernels no longer overlap. */
static bool may_mark_behind(const struct graph_layout *layout, const struct plan_node *node) {
    return node->step != 0 && (layout->gates_kernels || !node->programmatic_out) &&
           (node->edges_out > 0 || layout->marks_sinks);
}

static bool is_tagged(const struct graph_layout *layout, const struct plan_node *node) {
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL && is_set_for(layout, layout->tagged, node) &&
           may_mark_behind(layout, node) && (layout->gates_kernels || !node->programmatic_in);
}

static bool is_marked_behind(const struct graph_layout *layout, const struct plan_node *node) {
    return may_mark_behind(layout, node) && layout->stride != 0 &&
           (node->depth % layout->stride == layout->stride - 1 || node->edges_out != 1 || is_tagged(layout, node));
}

/* A marker holds at a closed gate too. But a store can fault after its warp has exited, and then the graph's kernels,
 * markers among them, run on before the gate is closed. Only a memory operation waits for such a store. It makes the
 * whole graph slower to launch, so a kernel or a copy gets one only if it is handed memory which others see. */
static bool is_gated(const struct graph_layout *layout, const struct plan_node *node) {
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL || node->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return is_set_for(layout, layout->gated, node);
    return layout->gate != 0 && node->edges_in > 0 &&
           (graph_node_reaches_host(node->type) || node->type == CU_GRAPH_NODE_TYPE_GRAPH);
}

/* Another GPU may come to see a copy's destination later. With gates_kernels, a marker is behind every step already. */
static bool is_marked_ahead(const struct graph_layout *layout, const struct plan_node *node) {
    return is_tagged(layout, node) || (node->type == CU_GRAPH_NODE_TYPE_MEMCPY && layout->gate != 0 &&
                                       !layout->gates_kernels && node->edges_in > 0 && !is_gated(layout, node));
}

static bool add_gate(CUgraphNode *node, const struct context *context, CUgraph graph, uint64_t address) {
    struct stream_ops ops;
    ops.count = 0;
    stream_ops_add_gate(&ops, address);
    const CUDA_BATCH_MEM_OP_NODE_PARAMS params = {context->handle, ops.count, ops.of, 0};
    return driver.add_memory_node(node, graph, NULL, 0, &params) == CUDA_SUCCESS;
}

static bool add_node(CUgraphNode *node, const struct context *context, CUgraph graph, struct marker *marker) {
    const CUDA_KERNEL_NODE_PARAMS_v2 params = {context->marker_kernel, 1, 1, 1,
                                               MARKER_THREADS,         1, 1, .kernelParams = (void *[]){marker}};
    return driver.add_kernel_node(node, graph, NULL, 0, &params) == CUDA_SUCCESS;
}

static bool add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to, const struct graph_edge_data *data) {
    return driver.add_edges(graph, &from, &to, data, 1) == CUDA_SUCCESS;
}

static bool surround(const struct graph_markers *markers, const struct context *context,
                     const struct graph_words *words, uint32_t index) {
    const struct plan_node *node = &markers->plan->nodes[index];
    struct marked_node *marked = &markers->nodes[index];
    struct marker ahead = {.gate = markers->layout->gate};
    struct marker behind = {.gate = markers->layout->gate};
    if (node->step != 0) {
        struct ring_node *step = &markers->plan->steps[node->step - 1];
        step->flags = is_marked_behind(markers->layout, node) ? 0 : RING_NODE_UNMARKED;
        behind.branch = words->branches != 0 ? words->branches + step->branch * sizeof(uint32_t) : 0;
        behind.passed = step->number;
        if (words->replay_tag != 0 && is_tagged(markers->layout, node)) {
            ahead.tags = behind.tags = CONTROL_ADDRESS(context, tags);
            ahead.running = behind.running = context->running;
            ahead.kernel_number = node->kernel_number;
            ahead.owner = behind.owner = words->first_owner + step->branch;
            ahead.tag = step->number << RING_TAG_NODE_SHIFT;
            ahead.replay_tag = words->replay_tag;
            ahead.kernel = step->kernel;
            ahead.action = MARKER_TAG_NODE;
            behind.action = MARKER_UNTAG_NODE;
        }
    }
    if (is_gated(markers->layout, node) && !add_gate(&marked->gate, context, markers->graph, markers->layout->gate))
        return false;
    if (is_marked_ahead(markers->layout, node) && !add_node(&marked->ahead, context, markers->graph, &ahead))
        return false;
    return !is_marked_behind(markers->layout, node) || (add_node(&marked->behind, context, markers->graph, &behind) &&
                                                        add_edge(markers->graph, node->handle, marked->behind, NULL));
}

/* The node's own edges are removed, not just bypassed. The driver takes quadratic time and memory over a graph in which
 * markers stand beside edges, and linear time over a plain chain. */
static bool rewire(const struct graph_markers *markers, uint32_t index) {
    const struct plan_node *node = &markers->plan->nodes[index];
    const struct plan_edge *edges = markers->plan->edges + node->first_edge;
    struct marked_node *marked = &markers->nodes[index];
    CUgraphNode past_gate = marked->ahead != NULL ? marked->ahead : node->handle;
    CUgraphNode first = marked->gate != NULL ? marked->gate : past_gate;
    marked->rewired = first != node->handle;
    for (uint32_t i = 0; i < node->edges_in; ++i)
        marked->rewired |= markers->nodes[edges[i].from].behind != NULL;
    bool done = true;
    for (uint32_t i = 0; marked->rewired && done && i < node->edges_in; ++i) {
        CUgraphNode from = markers->plan->nodes[edges[i].from].handle;
        CUgraphNode behind = markers->nodes[edges[i].from].behind;
        const bool is_direct = behind == NULL && first == node->handle;
        done = driver.remove_edges(markers->graph, &from, &node->handle, &edges[i].data, 1) == CUDA_SUCCESS &&
               add_edge(markers->graph, behind != NULL ? behind : from, first, is_direct ? &edges[i].data : NULL);
    }
    return done && (marked->gate == NULL || add_edge(markers->graph, marked->gate, past_gate, NULL)) &&
           (marked->ahead == NULL || add_edge(markers->graph, marked->ahead, node->handle, NULL));
}

/* Removing each edge and adding it again leaves them all in their first order, from whatever state rewire reached. */
static void restore_edges(const struct graph_markers *markers, uint32_t index) {
    const struct plan_node *node = &markers->plan->nodes[index];
    const struct plan_edge *edges = markers->plan->edges + node->first_edge;
    for (uint32_t i = 0; i < node->edges_in; ++i) {
        CUgraphNode from = markers->plan->nodes[edges[i].from].handle;
        if (node->edges_in > 1)
            driver.remove_edges(markers->graph, &from, &node->handle, &edges[i].data, 1);
        add_edge(markers->graph, from, node->handle, &edges[i].data);
    }
}

static int by_ancestry(const void *a, const void *b, void *user) {
    const struct plan_node *nodes = user;
    const uint32_t first = *(const uint32_t *)a;
    const uint32_t second = *(const uint32_t *)b;
    if (nodes[first].ancestry != nodes[second].ancestry)
        return nodes[first].ancestry > nodes[second].ancestry ? 1 : -1;
    return (first > second) - (first < second);
}

/* cuGraphExecUpdate pairs the nodes that end two graphs by the order in which they came to do so. Markers behind them
 * are therefore added and removed in an order that both graphs share. The other nodes come first, in any order. */
static uint32_t *order_for_marking(const struct graph_plan *plan) {
    uint32_t *order = calloc(plan->node_count, sizeof *order);
    uint32_t first_sink = plan->node_count;
    for (uint32_t i = 0, others = 0; order != NULL && i < plan->node_count; ++i)
        order[plan->nodes[i].edges_out == 0 ? --first_sink : others++] = i;
    if (order != NULL)
        qsort_r(order + first_sink, plan->node_count - first_sink, sizeof *order, by_ancestry, plan->nodes);
    return order;
}

bool graph_markers_add(struct graph_markers *markers, const struct context *context, const struct graph_words *words) {
    const uint32_t count = markers->plan->node_count;
    markers->order = order_for_marking(markers->plan);
    markers->nodes = markers->order != NULL ? calloc(count, sizeof *markers->nodes) : NULL;
    bool done = markers->nodes != NULL;
    for (uint32_t i = 0; done && i < count; ++i)
        done = surround(markers, context, words, markers->order[i]);
    for (uint32_t i = 0; done && i < count; ++i)
        done = rewire(markers, i);
    if (!done)
        graph_markers_remove(markers);
    return done;
}

CUgraphNode graph_markers_node_of(const struct graph_markers *markers, CUgraphNode handle) {
    for (uint32_t i = 0; handle != NULL && markers->nodes != NULL && i < markers->plan->node_count; ++i) {
        const struct marked_node *marked = &markers->nodes[i];
        if (handle == marked->gate || handle == marked->ahead || handle == marked->behind)
            return markers->plan->nodes[i].handle;
    }
    return handle;
}

bool graph_markers_remove(struct graph_markers *markers) {
    const uint32_t count = markers->nodes != NULL ? markers->plan->node_count : 0;
    bool any = false;
    for (uint32_t i = 0; i < count; ++i) {
        if (markers->nodes[i].rewired)
            restore_edges(markers, i);
    }
    for (uint32_t i = 0; i < count; ++i) {
        const struct marked_node *marked = &markers->nodes[markers->order[i]];
        if (marked->gate != NULL)
            driver.destroy_node(marked->gate);
        if (marked->ahead != NULL)
            driver.destroy_node(marked->ahead);
        if (marked->behind != NULL)
            driver.destroy_node(marked->behind);
        any |= marked->gate != NULL || marked->ahead != NULL || marked->behind != NULL;
    }
    free(markers->nodes);
    free(markers->order);
    markers->nodes = NULL;
    markers->order = NULL;
    return any;
}
