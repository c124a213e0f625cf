/* Wraps the calls that instantiate, update and launch a graph. */
#include "journal/graphs.h"
#include "preload/roles.h"

/* The arguments of any of these calls. Each entry point uses those that it has. */
struct arguments {
    enum entry_point entry;
    CUgraphExec *result;
    CUgraphExec handle;
    CUgraph graph;
    CUgraphNode *bad_node;
    char *log;
    size_t log_size;
    unsigned long long flags;
    void *details;
    CUstream stream;
};

static CUresult call_driver(void *user) {
    const struct arguments *a = user;
    any_function *real = entry_real(a->entry);
    switch (a->entry) {
    case ENTRY_instantiate:
    case ENTRY_instantiate_2:
        return ((instantiate_function *)real)(a->result, a->graph, a->bad_node, a->log, a->log_size);
    case ENTRY_instantiate_flags:
        return ((instantiate_flags_function *)real)(a->result, a->graph, a->flags);
    case ENTRY_instantiate_params:
    case ENTRY_instantiate_params_pt:
        return ((instantiate_params_function *)real)(a->result, a->graph, a->details);
    case ENTRY_update:
        return ((update_function *)real)(a->handle, a->graph, a->bad_node, a->details);
    case ENTRY_update_2:
        return ((update_2_function *)real)(a->handle, a->graph, a->details);
    default:
        return ((graph_launch_function *)real)(a->handle, a->stream);
    }
}

static CUresult instantiate(struct arguments arguments) {
    const struct graph_call call = {arguments.graph, call_driver, .user = &arguments};
    return role_note_result(
        graphs_instantiate(role_start_context(CU_STREAM_LEGACY), &call, arguments.result, arguments.flags));
}

CUresult wrap_instantiate(INSTANTIATE_PARAMETERS) {
    return instantiate((struct arguments){ENTRY_instantiate, handle, NULL, graph, bad_node, log, .log_size = log_size});
}

CUresult wrap_instantiate_2(INSTANTIATE_PARAMETERS) {
    return instantiate(
        (struct arguments){ENTRY_instantiate_2, handle, NULL, graph, bad_node, log, .log_size = log_size});
}

CUresult wrap_instantiate_flags(CUgraphExec *handle, CUgraph graph, unsigned long long flags) {
    return instantiate((struct arguments){ENTRY_instantiate_flags, handle, .graph = graph, .flags = flags});
}

static CUresult instantiate_with(enum entry_point entry, CUgraphExec *handle, CUgraph graph,
                                 CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    return instantiate((struct arguments){entry, handle, .graph = graph, .flags = params != NULL ? params->flags : 0,
                                          .details = params});
}

CUresult wrap_instantiate_params(CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    return instantiate_with(ENTRY_instantiate_params, handle, graph, params);
}

CUresult wrap_instantiate_params_pt(CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    return instantiate_with(ENTRY_instantiate_params_pt, handle, graph, params);
}

static CUresult update(struct arguments arguments, CUgraphNode *bad_node, CUgraphNode *bad_dependency) {
    return role_note_result(graphs_update(
        arguments.handle, &(struct graph_call){arguments.graph, call_driver, &arguments, {bad_node, bad_dependency}}));
}

CUresult wrap_update(CUgraphExec handle, CUgraph graph, CUgraphNode *bad_node, CUgraphExecUpdateResult *outcome) {
    return update((struct arguments){ENTRY_update, NULL, handle, graph, bad_node, .details = outcome}, bad_node, NULL);
}

CUresult wrap_update_2(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo *outcome) {
    return update((struct arguments){ENTRY_update_2, NULL, handle, graph, .details = outcome},
                  outcome != NULL ? &outcome->errorNode : NULL, outcome != NULL ? &outcome->errorFromNode : NULL);
}

static int launch_in_driver(void *user) {
    return (int)call_driver(user);
}

static CUresult launch(struct arguments arguments) {
    entry_real(arguments.entry); /* Finding it takes the loader's lock, so that is done before any of the journal's. */
    const struct devlog_launch_call call = {.stream =
                                                stream_meant(arguments.stream, entry_row(arguments.entry)->per_thread),
                                            .launch = launch_in_driver,
                                            .context = &arguments};
    return role_note_result(graphs_launch(role_start_context(call.stream), arguments.handle, &call));
}

CUresult wrap_graph_launch(CUgraphExec handle, CUstream stream) {
    return launch((struct arguments){ENTRY_graph_launch, .handle = handle, .stream = stream});
}

CUresult wrap_graph_launch_pt(CUgraphExec handle, CUstream stream) {
    return launch((struct arguments){ENTRY_graph_launch_pt, .handle = handle, .stream = stream});
}
