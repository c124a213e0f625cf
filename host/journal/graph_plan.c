/* Reads a CUDA graph, puts its kernels in order, and deals them into branches. */
#include "journal/graph_plan.h"

#include <stdlib.h>

struct known_node {
    CUgraphNode handle;
    uint32_t index;
};

static int by_handle(const void *a, const void *b) {
    const uintptr_t first = (uintptr_t)((const struct known_node *)a)->handle;
    const uintptr_t second = (uintptr_t)((const struct known_node *)b)->handle;
    return (first > second) - (first < second);
}

static int by_source(const void *a, const void *b) {
    const struct plan_edge *first = a;
    const struct plan_edge *second = b;
    return first->from != second->from ? (first->from > second->from) - (first->from < second->from)
                                       : (first->to > second->to) - (first->to < second->to);
}

static bool read_nodes(struct graph_plan *plan, CUgraph graph) {
    if (driver.graph_nodes(graph, NULL, &plan->node_count) != CUDA_SUCCESS || plan->node_count == 0)
        return false;
    CUgraphNode *handles = calloc(plan->node_count, sizeof(CUgraphNode));
    plan->nodes = calloc(plan->node_count + 1, sizeof *plan->nodes);
    plan->steps = calloc(plan->node_count, sizeof *plan->steps);
    const bool read = handles != NULL && plan->nodes != NULL && plan->steps != NULL &&
                      driver.graph_nodes(graph, handles, &plan->node_count) == CUDA_SUCCESS;
    for (size_t i = 0; read && i < plan->node_count; ++i)
        plan->nodes[i].handle = handles[i];
    free(handles);
    return read;
}

static uint32_t index_of(const struct known_node *known, size_t count, CUgraphNode handle) {
    const struct known_node *found = bsearch(&(struct known_node){handle, 0}, known, count, sizeof *known, by_handle);
    return found != NULL ? found->index : 0;
}

/* The driver refuses this form of the query for a graph with programmatic edges, which must not be written between. */
static bool read_edges(struct graph_plan *plan, CUgraph graph) {
    size_t count = 0;
    if (driver.graph_edges(graph, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    CUgraphNode *ends = calloc(2 * count + 1, sizeof(CUgraphNode));
    struct known_node *known = calloc(plan->node_count, sizeof *known);
    plan->edges = calloc(count + 1, sizeof *plan->edges);
    const bool read = ends != NULL && known != NULL && plan->edges != NULL &&
                      (count == 0 || driver.graph_edges(graph, ends, ends + count, &count) == CUDA_SUCCESS);
    if (read) {
        for (uint32_t i = 0; i < plan->node_count; ++i)
            known[i] = (struct known_node){plan->nodes[i].handle, i};
        qsort(known, plan->node_count, sizeof *known, by_handle);
        for (size_t i = 0; i < count; ++i)
            plan->edges[i] = (struct plan_edge){index_of(known, plan->node_count, ends[i]),
                                                index_of(known, plan->node_count, ends[count + i])};
        qsort(plan->edges, count, sizeof *plan->edges, by_source);
        plan->edge_count = count;
    }
    free(known);
    free(ends);
    return read;
}

/* Returns whether the node is a step. */
static bool describe(struct graph_plan *plan, struct context *context, CUgraphNode handle,
                     struct plan_step *step) { // NOLINT(misc-no-recursion)
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    driver.node_type(handle, &type);
    CUDA_KERNEL_NODE_PARAMS params = {0};
    CUgraph child;
    *step = (struct plan_step){.handle = handle};
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && driver.node_kernel(handle, &params) == CUDA_SUCCESS) {
        const struct kernel kernel = launches_learn(context, graph_kernel_handle(&params), "(unknown kernel)");
        step->has_statements = kernel.has_statements;
        step->node.kernel = (struct ring_kernel){kernel.name,
                                                 {params.gridDimX, params.gridDimY, params.gridDimZ},
                                                 {params.blockDimX, params.blockDimY, params.blockDimZ},
                                                 params.sharedMemBytes};
        return true;
    }
    if (type == CU_GRAPH_NODE_TYPE_GRAPH && driver.node_child(handle, &child) == CUDA_SUCCESS) {
        struct graph_plan inner;
        graph_plan_make(&inner, context, child);
        graph_plan_free(&inner);
        step->node.kernel.name = launches_learn(context, NULL, "(a child graph, which devlog can't see inside)").name;
        return true;
    }
    /* From allocations on come the kinds whose graphs can't lose a node again, and conditional nodes. */
    plan->followable &= type != CU_GRAPH_NODE_TYPE_KERNEL &&
                        (type < CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP);
    return false;
}

/* A step joins the branch of one that it waits for, if that is the branch's last so far. */
static void choose_branch(struct graph_plan *plan, struct ring_node *node, const uint32_t waits_for[2],
                          uint32_t *last_of) {
    for (unsigned i = 0; i < 2 && node->previous == 0; ++i) {
        const uint32_t branch = waits_for[i] != 0 ? plan->steps[waits_for[i] - 1].node.branch : 0;
        if (waits_for[i] != 0 && last_of[branch] == waits_for[i]) {
            node->branch = branch;
            node->previous = waits_for[i];
        }
    }
    node->after = waits_for[node->previous == waits_for[0]];
    if (node->previous == 0)
        node->branch = plan->branch_count++;
    last_of[node->branch] = node->number;
}

/* Keeps the two latest steps that a node waits for. */
static void note_wait(uint32_t waits_for[2], uint32_t number) {
    if (number > waits_for[0]) {
        waits_for[1] = waits_for[0];
        waits_for[0] = number;
    } else if (number < waits_for[0] && number > waits_for[1]) {
        waits_for[1] = number;
    }
}

static void put_in_order(struct graph_plan *plan, struct context *context,
                         uint32_t *work) { // NOLINT(misc-no-recursion)
    uint32_t *ready = work;
    uint32_t *last_of = work + plan->node_count;
    uint32_t *waits = work + 2 * plan->node_count;
    for (size_t i = 0; i < plan->edge_count; ++i) {
        ++plan->nodes[plan->edges[i].to].waiting;
        ++plan->nodes[plan->edges[i].from + 1].first_edge;
    }
    size_t ready_count = 0;
    for (uint32_t i = 0; i < plan->node_count; ++i) {
        plan->nodes[i + 1].first_edge += plan->nodes[i].first_edge;
        if (plan->nodes[i].waiting == 0)
            ready[ready_count++] = i;
    }
    for (size_t next = 0; next < ready_count; ++next) {
        struct plan_node *node = &plan->nodes[ready[next]];
        const uint32_t *waits_for = waits + 2 * (size_t)ready[next];
        struct plan_step *step = &plan->steps[plan->step_count];
        if (describe(plan, context, node->handle, step)) {
            node->number = step->node.number = ++plan->step_count;
            choose_branch(plan, &step->node, waits_for, last_of);
        }
        for (size_t i = node->first_edge; i < node[1].first_edge; ++i) {
            const uint32_t to = plan->edges[i].to;
            note_wait(waits + 2 * (size_t)to, node->number != 0 ? node->number : waits_for[0]);
            if (--plan->nodes[to].waiting == 0)
                ready[ready_count++] = to;
        }
    }
}

void graph_plan_make(struct graph_plan *plan, struct context *context,
                     CUgraph graph) { // NOLINT(misc-no-recursion): graphs nest
    *plan = (struct graph_plan){0};
    uint32_t *work = read_nodes(plan, graph) ? calloc(4 * plan->node_count, sizeof *work) : NULL;
    if (work == NULL)
        return;
    plan->followable = read_edges(plan, graph);
    put_in_order(plan, context, work);
    plan->followable &= plan->step_count > 0 && plan->branch_count <= PLAN_MAX_BRANCHES;
    free(work);
}

void graph_plan_free(struct graph_plan *plan) {
    free(plan->nodes);
    free(plan->edges);
    free(plan->steps);
}
