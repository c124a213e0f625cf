/* The fake driver's graphs. It pairs nodes for an update as CUDA's programming guide says that the driver does: the
 * nodes that end each graph, in the order in which they came to, and from those back through each node's dependencies,
 * in the order in which they were added. */
#include "fake_internal.h"

#include <stdlib.h>
#include <string.h>

struct CUgraphNode_st {
    CUgraph graph;
    struct CUgraphNode_st *next;
    struct CUgraphNode_st *before;
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS_v2 params;
    uint8_t arguments[8][64];
    void *parameters[8];
    struct work work;
    CUgraphNode dependencies[FAKE_MOST_DEPENDENCIES];
    struct graph_edge_data data[FAKE_MOST_DEPENDENCIES];
    size_t dependency_count;
    size_t dependents;
    CUgraphNode last_dependent;
    uint64_t ends_since;
    size_t index;  /* Its place in the executable graph that was last made from it. */
    size_t met_as; /* Its place in the walk of fake_topology, plus one. */
};

struct CUgraph_st {
    CUgraphNode first;
    CUgraphNode last;
    size_t count;
    uint64_t clock;
};

struct CUgraphExec_st {
    struct work *nodes;
    size_t count;
    uint64_t topology;
};

static void *zeroed(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (memory == NULL)
        abort();
    return memory;
}

CUgraph fake_new_graph(void) {
    return zeroed(sizeof(struct CUgraph_st));
}

void fake_free_graph(CUgraph graph) {
    for (CUgraphNode next; graph->first != NULL; graph->first = next) {
        next = graph->first->next;
        free(graph->first);
    }
    free(graph);
}

static CUresult add_edge(CUgraphNode from, CUgraphNode to, const struct graph_edge_data *data) {
    for (size_t i = 0; i < to->dependency_count; ++i) {
        if (to->dependencies[i] == from)
            return CUDA_ERROR_INVALID_VALUE;
    }
    to->data[to->dependency_count] = data != NULL ? *data : (struct graph_edge_data){0};
    to->dependencies[to->dependency_count++] = from;
    ++from->dependents;
    return CUDA_SUCCESS;
}

static CUresult remove_edge(CUgraphNode from, CUgraphNode to) {
    size_t at = 0;
    while (at < to->dependency_count && to->dependencies[at] != from)
        ++at;
    if (at == to->dependency_count)
        return CUDA_ERROR_INVALID_VALUE;
    for (--to->dependency_count; at < to->dependency_count; ++at) {
        to->dependencies[at] = to->dependencies[at + 1];
        to->data[at] = to->data[at + 1];
    }
    if (--from->dependents == 0)
        from->ends_since = ++from->graph->clock;
    return CUDA_SUCCESS;
}

static CUgraphNode add_node(CUgraph graph, CUgraphNodeType type, const CUDA_KERNEL_NODE_PARAMS_v2 *params, size_t count,
                            const CUgraphNode *dependencies) {
    CUgraphNode node = zeroed(sizeof *node);
    *node = (struct CUgraphNode_st){graph, NULL, graph->last, type, *params, .ends_since = ++graph->clock};
    const struct fake_kernel *kernel = (const struct fake_kernel *)params->func;
    for (size_t i = 0; params->kernelParams != NULL && i < 8 && kernel->parameter_bytes[i] != 0; ++i)
        node->parameters[i] = memcpy(node->arguments[i], params->kernelParams[i], kernel->parameter_bytes[i]);
    node->params.kernelParams = node->parameters;
    node->work = type == CU_GRAPH_NODE_TYPE_KERNEL
                     ? fake_kernel_work(params)
                     : (struct work){.kind = type == CU_GRAPH_NODE_TYPE_MEMCPY ? WORK_COPY : WORK_NOTHING};
    *(graph->last != NULL ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    ++graph->count;
    for (size_t i = 0; i < count; ++i)
        add_edge(dependencies[i], node, NULL);
    return node;
}

CUgraphNode fake_add_node(CUgraph graph, CUgraphNodeType type, struct fake_kernel *kernel, size_t count,
                          const CUgraphNode *dependencies) {
    return add_node(graph, type, &(CUDA_KERNEL_NODE_PARAMS_v2){(CUfunction)kernel, 1, 1, 1, 1, 1, .blockDimZ = 1},
                    count, dependencies);
}

void fake_begin_capture(CUstream stream) {
    fake_enter();
    stream->capture = fake_new_graph();
    stream->last_captured = NULL;
    fake_leave(CUDA_SUCCESS);
}

void fake_capture(struct CUstream_st *stream, const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    stream->last_captured = add_node(stream->capture, CU_GRAPH_NODE_TYPE_KERNEL, params, stream->last_captured != NULL,
                                     &stream->last_captured);
}

CUgraph fake_end_capture(CUstream stream) {
    fake_enter();
    CUgraph graph = stream->capture;
    stream->capture = NULL;
    fake_leave(CUDA_SUCCESS);
    return graph;
}

/* Nodes are numbered as the walk from the ends first meets them, so paired nodes get the same number. */
uint64_t fake_topology(CUgraph graph) {
    CUgraphNode *met = zeroed((graph->count + 1) * sizeof(CUgraphNode));
    size_t count = 0;
    for (CUgraphNode node = graph->first; node != NULL; node = node->next) {
        node->met_as = 0;
        size_t at = node->dependents == 0 ? count++ : 0;
        for (; node->dependents == 0 && at > 0 && met[at - 1]->ends_since > node->ends_since; --at)
            met[at] = met[at - 1];
        if (node->dependents == 0)
            met[at] = node;
    }
    uint64_t topology = count;
    for (size_t next = 0; next < count; ++next) {
        topology = devlog_key_add(topology, met[next]->type << 8 | (uint32_t)met[next]->dependency_count);
        for (size_t i = 0; i < met[next]->dependency_count; ++i) {
            CUgraphNode from = met[next]->dependencies[i];
            if (from->met_as == 0) {
                met[count++] = from;
                from->met_as = count;
            }
            topology = devlog_key_add(topology, (uint32_t)from->met_as << 8 | met[next]->data[i].bytes[2]);
        }
    }
    free(met);
    return topology;
}

size_t fake_node_count(CUgraphExec executable) {
    return executable->count;
}

static void take_nodes(CUgraphExec executable, CUgraph graph) {
    free(executable->nodes);
    *executable = (struct CUgraphExec_st){zeroed(graph->count * sizeof(struct work)), 0, fake_topology(graph)};
    for (CUgraphNode node = graph->first; node != NULL; node = node->next)
        node->index = executable->count++;
    for (CUgraphNode node = graph->first; node != NULL; node = node->next) {
        struct work *work = &executable->nodes[node->index];
        *work = node->work;
        work->grid_id = fake_next_grid_id();
        for (; work->dependency_count < node->dependency_count; ++work->dependency_count)
            work->dependencies[work->dependency_count] = node->dependencies[work->dependency_count]->index;
    }
}

FAKE_ENTRY(cuGraphInstantiateWithFlags, (CUgraphExec * executable, CUgraph graph, unsigned long long flags)) {
    (void)flags;
    fake_enter();
    take_nodes(*executable = zeroed(sizeof **executable), graph);
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuGraphExecUpdate_v2, (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)) {
    fake_enter();
    if (fake_topology(graph) != executable->topology) {
        /* The newest node stands for the one that has no pair. */
        if (outcome != NULL)
            *outcome = (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, graph->last,
                                                     graph->last->dependencies[0]};
        return fake_leave(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    }
    take_nodes(executable, graph);
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuGraphExecKernelNodeSetParams_v2,
           (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params)) {
    executable->nodes[node->index].kernel = (struct fake_kernel *)params->func;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphExecDestroy, (CUgraphExec executable)) {
    free(executable->nodes);
    free(executable);
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphLaunch, (CUgraphExec executable, CUstream stream)) {
    const size_t bytes = executable->count * sizeof(struct work);
    fake_enter();
    fake_queue(stream, (struct work){.kind = WORK_GRAPH,
                                     .nodes = memcpy(zeroed(bytes), executable->nodes, bytes),
                                     .node_count = executable->count});
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count)) {
    *count = 0;
    for (CUgraphNode node = graph->first; node != NULL; node = node->next, ++*count) {
        if (nodes != NULL)
            nodes[*count] = node;
    }
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *type)) {
    *type = node->type;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *params)) {
    *params = node->params;
    return CUDA_SUCCESS;
}

/* Every copy in a graph is to the host. */
FAKE_ENTRY(cuGraphMemcpyNodeGetParams, (CUgraphNode node, CUDA_MEMCPY3D *params)) {
    (void)node;
    *params = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE, .dstMemoryType = CU_MEMORYTYPE_HOST};
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphNodeGetDependencies_v2,
           (CUgraphNode node, CUgraphNode *dependencies, struct graph_edge_data *data, size_t *count)) {
    *count = node->dependency_count;
    for (size_t i = 0; dependencies != NULL && i < *count; ++i) {
        dependencies[i] = node->dependencies[i];
        data[i] = node->data[i];
    }
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphAddKernelNode_v2, (CUgraphNode * node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     const CUDA_KERNEL_NODE_PARAMS_v2 *params)) {
    *node = add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL, params, count, dependencies);
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuGraphAddBatchMemOpNode, (CUgraphNode * node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                      const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)) {
    *node = add_node(graph, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, &(CUDA_KERNEL_NODE_PARAMS_v2){0}, count, dependencies);
    (*node)->work = (struct work){.kind = WORK_MEMORY_OPERATION, .operation = params->paramArray[0]};
    return params->count == 1 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

FAKE_ENTRY(cuGraphAddDependencies_v2, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                       const struct graph_edge_data *data, size_t count)) {
    (void)graph;
    (*from)->last_dependent = *to;
    return count == 1 ? add_edge(*from, *to, data) : CUDA_ERROR_INVALID_VALUE;
}

FAKE_ENTRY(cuGraphRemoveDependencies_v2, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                          const struct graph_edge_data *data, size_t count)) {
    (void)graph, (void)data;
    return count == 1 ? remove_edge(*from, *to) : CUDA_ERROR_INVALID_VALUE;
}

FAKE_ENTRY(cuGraphDestroyNode, (CUgraphNode node)) {
    CUgraph graph = node->graph;
    while (node->dependency_count > 0)
        remove_edge(node->dependencies[0], node);
    if (node->dependents == 1)
        remove_edge(node, node->last_dependent);
    for (CUgraphNode other = graph->first; node->dependents > 0 && other != NULL; other = other->next)
        remove_edge(node, other);
    *(node->before != NULL ? &node->before->next : &graph->first) = node->next;
    *(node->next != NULL ? &node->next->before : &graph->last) = node->before;
    --graph->count;
    free(node);
    return CUDA_SUCCESS;
}
