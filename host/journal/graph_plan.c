/* Reads a CUDA graph, puts its kernels in order, and deals them into branches. */
#include "journal/graph_plan.h"

#include "journal/origins.h"
#include "journal/slots.h"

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

static bool read_nodes(struct graph_plan *plan, CUgraph graph) {
    size_t count = 0;
    if (driver.graph_nodes(graph, NULL, &count) != CUDA_SUCCESS || count == 0 || count > UINT32_MAX / 4)
        return false;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    plan->nodes = calloc(count, sizeof *plan->nodes);
    plan->steps = calloc(count, sizeof *plan->steps);
    bool read = handles != NULL && plan->nodes != NULL && plan->steps != NULL &&
                driver.graph_nodes(graph, handles, &count) == CUDA_SUCCESS;
    for (; read && plan->node_count < count; ++plan->node_count) {
        struct plan_node *node = &plan->nodes[plan->node_count];
        node->handle = handles[plan->node_count];
        read = driver.node_type(node->handle, &node->type) == CUDA_SUCCESS;
    }
    free(handles);
    return read;
}

static bool read_dependencies(struct graph_plan *plan, struct plan_node *node, const struct known_node *known,
                              struct buffer *edges) {
    size_t count = 0;
    if (driver.node_edges(node->handle, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    CUgraphNode *handles = calloc(count + 1, sizeof(CUgraphNode));
    struct graph_edge_data *data = calloc(count + 1, sizeof *data);
    bool read = handles != NULL && data != NULL &&
                (count == 0 || driver.node_edges(node->handle, handles, data, &count) == CUDA_SUCCESS);
    node->first_edge = (uint32_t)(edges->size / sizeof(struct plan_edge));
    for (; read && node->edges_in < count; ++node->edges_in) {
        const struct known_node *from = bsearch(&(struct known_node){handles[node->edges_in], 0}, known,
                                                plan->node_count, sizeof *known, by_handle);
        if (!(read = from != NULL))
            break;
        const struct plan_edge edge = {from->index, data[node->edges_in]};
        const bool programmatic = memcmp(&edge.data, &(struct graph_edge_data){0}, sizeof edge.data) != 0;
        node->programmatic_in |= programmatic;
        plan->nodes[edge.from].programmatic_out |= programmatic;
        ++plan->nodes[edge.from].edges_out;
        buffer_add(edges, &edge, sizeof edge);
    }
    free(data);
    free(handles);
    return read;
}

static bool read_edges(struct graph_plan *plan) {
    struct known_node *known = plan->node_count > 0 ? calloc(plan->node_count, sizeof *known) : NULL;
    if (known == NULL)
        return false;
    for (uint32_t i = 0; i < plan->node_count; ++i)
        known[i] = (struct known_node){plan->nodes[i].handle, i};
    qsort(known, plan->node_count, sizeof *known, by_handle);
    struct buffer edges = {0};
    bool read = buffer_reserve(&edges, sizeof(struct plan_edge)) != NULL;
    for (uint32_t i = 0; read && i < plan->node_count; ++i)
        read = read_dependencies(plan, &plan->nodes[i], known, &edges);
    plan->edges = (struct plan_edge *)(void *)edges.bytes;
    free(known);
    return read && !edges.failed;
}

/* Returns the nodes' indices, each after all that it waits for, or NULL. Nodes that become ready together keep the
 * order in which they were made. */
static uint32_t *sort_nodes(const struct graph_plan *plan) {
    const uint32_t count = plan->node_count;
    const size_t edge_count = (size_t)plan->nodes[count - 1].first_edge + plan->nodes[count - 1].edges_in;
    uint32_t *order = calloc(3 * (size_t)count + edge_count, sizeof *order);
    if (order == NULL)
        return NULL;
    uint32_t *waiting = order + count;
    uint32_t *end_of_successors = waiting + count;
    uint32_t *successors = end_of_successors + count;
    uint32_t ready = 0;
    for (uint32_t i = 1; i < count; ++i)
        end_of_successors[i] = end_of_successors[i - 1] + plan->nodes[i - 1].edges_out;
    for (uint32_t i = 0; i < count; ++i) {
        waiting[i] = plan->nodes[i].edges_in;
        if (waiting[i] == 0)
            order[ready++] = i;
        for (uint32_t edge = 0; edge < waiting[i]; ++edge)
            successors[end_of_successors[plan->edges[plan->nodes[i].first_edge + edge].from]++] = i;
    }
    for (uint32_t next = 0; next < ready; ++next) {
        const uint32_t end = end_of_successors[order[next]];
        for (uint32_t i = end - plan->nodes[order[next]].edges_out; i < end; ++i) {
            if (--waiting[successors[i]] == 0)
                order[ready++] = successors[i];
        }
    }
    if (ready == count)
        return order;
    free(order);
    return NULL;
}

/* Conditional nodes are 13, for which toolkits before 12.3 have no name. */
#define NODE_TYPE_CONDITIONAL 13

bool graph_node_reaches_host(CUgraphNodeType type) {
    return type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_HOST ||
           type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL ||
           type > NODE_TYPE_CONDITIONAL;
}

uint32_t graph_describe_kernel(struct context *context, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                               bool is_new, struct ring_kernel *kernel, struct buffer *origins) {
    const struct kernel found =
        kernels_find(context, params->func != NULL ? (void *)params->func : (void *)params->kern, KERNEL_UNKNOWN);
    *kernel = (struct ring_kernel){found.name,
                                   {params->gridDimX, params->gridDimY, params->gridDimZ},
                                   {params->blockDimX, params->blockDimY, params->blockDimZ},
                                   params->sharedMemBytes};
    const struct callers callers = {.stack = is_new ? stack_take((uintptr_t)found.handle) : NULL};
    struct ring_origin origin[ORIGIN_ROOM(&found)];
    origin_begin(origin, context, callers);
    origin_add_arguments(origin, context, &found, (struct kernel_arguments){params->kernelParams, params->extra});
    if (is_new)
        origin_note_node(node, &found, origin, callers);
    else
        origin_recall_node(origin, context, node, &found);
    buffer_add(origins, origin, origin_bytes(&found));
    return found.number;
}

static void look_into_child(struct graph_plan *plan, struct context *context, // NOLINT(misc-no-recursion)
                            const struct plan_node *node) {
    CUgraph child;
    struct graph_plan inner = {0};
    if (driver.node_child(node->handle, &child) == CUDA_SUCCESS && graph_plan_make(&inner, context, child)) {
        plan->editable &= inner.editable;
        plan->hides_order |= inner.hides_order || inner.node_count > 1;
        plan->hides_exits |= inner.hides_exits;
        for (uint32_t i = 0; i < inner.node_count; ++i)
            plan->hides_exits |= inner.nodes[i].edges_in > 0 && graph_node_reaches_host(inner.nodes[i].type);
    }
    graph_plan_free(&inner);
}

/* Returns whether the node is a step, and then describes it. */
static bool describe(struct graph_plan *plan, struct context *context, // NOLINT(misc-no-recursion)
                     struct plan_node *node, struct ring_node *step) {
    CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && driver.node_kernel(node->handle, &params) == CUDA_SUCCESS) {
        /* A kernel of another context was bound when it was added. This ring can't follow it. */
        const struct context *owner = params.ctx != NULL ? context_of_handle(params.ctx) : context;
        if (owner != NULL && owner != context) {
            plan->editable = false;
            return false;
        }
        step->origin = plan->origins.size + 1;
        node->kernel_number =
            graph_describe_kernel(context, node->handle, &params, false, &step->kernel, &plan->origins);
        return true;
    }
    if (node->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        look_into_child(plan, context, node);
        step->kernel.name = slots_add_text(context, "(a child graph, which devlog can't see inside)");
        return true;
    }
    /* A graph with memory nodes or conditional nodes can't lose a node again, and later types are unknown. */
    plan->editable &= node->type != CU_GRAPH_NODE_TYPE_KERNEL &&
                      (node->type < CU_GRAPH_NODE_TYPE_MEM_ALLOC || node->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP);
    plan->hides_order |= node->type == NODE_TYPE_CONDITIONAL;
    return false;
}

/* A step joins the branch of one that it waits for, if that is the branch's last so far. */
static void choose_branch(struct graph_plan *plan, struct ring_node *step, const uint32_t waits_for[2],
                          uint32_t *last_of) {
    for (unsigned i = 0; i < 2 && step->previous == 0; ++i) {
        const uint32_t branch = waits_for[i] != 0 ? plan->steps[waits_for[i] - 1].branch : 0;
        if (waits_for[i] != 0 && last_of[branch] == waits_for[i]) {
            step->branch = branch;
            step->previous = waits_for[i];
        }
    }
    step->after = waits_for[step->previous == waits_for[0]];
    if (step->previous == 0)
        step->branch = plan->branch_count++;
    last_of[step->branch] = step->number;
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

/* `latest_step` has, for each node, itself if it is a step, and otherwise the latest step that it waits for. */
static void place_node(struct graph_plan *plan, struct context *context, uint32_t index, // NOLINT(misc-no-recursion)
                       uint32_t *latest_step, uint32_t *last_of) {
    struct plan_node *node = &plan->nodes[index];
    uint32_t waits_for[2] = {0, 0};
    node->ancestry = devlog_key_add(DEVLOG_KEY_SEED, node->type);
    for (uint32_t edge = 0; edge < node->edges_in; ++edge) {
        const uint32_t from = plan->edges[node->first_edge + edge].from;
        note_wait(waits_for, latest_step[from]);
        node->depth = plan->nodes[from].depth >= node->depth ? plan->nodes[from].depth + 1 : node->depth;
        node->ancestry = devlog_key_add(node->ancestry * 31 + plan->nodes[from].ancestry, plan->nodes[from].edges_out);
    }
    struct ring_node *step = &plan->steps[plan->step_count];
    if (describe(plan, context, node, step)) {
        node->step = step->number = ++plan->step_count;
        choose_branch(plan, step, waits_for, last_of);
    }
    latest_step[index] = node->step != 0 ? node->step : waits_for[0];
}

bool graph_plan_make(struct graph_plan *plan, struct context *context, // NOLINT(misc-no-recursion): graphs nest
                     CUgraph graph) {
    *plan = (struct graph_plan){0};
    uint32_t *order = read_nodes(plan, graph) && read_edges(plan) ? sort_nodes(plan) : NULL;
    uint32_t *work = order != NULL ? calloc(2 * (size_t)plan->node_count, sizeof *work) : NULL;
    plan->editable = work != NULL;
    for (uint32_t i = 0; work != NULL && i < plan->node_count; ++i)
        place_node(plan, context, order[i], work, work + plan->node_count);
    const bool made = work != NULL;
    free(work);
    free(order);
    return made;
}

void graph_plan_free(struct graph_plan *plan) {
    free(plan->nodes);
    free(plan->edges);
    free(plan->steps);
    buffer_free(&plan->origins);
    *plan = (struct graph_plan){0};
}
