/* Follows an executable graph through its life. */
#include "journal/graphs.h"

#include "journal/executables.h"
#include "journal/gate.h"
#include "journal/launcher.h"
#include "journal/slots.h"

#include <stdlib.h>
#include <string.h>

static atomic_uint graph_count;

static uint64_t branch_address(const struct context *context, uint32_t word) {
    return context->address + context->store.ring->geometry.branches_offset + word * sizeof(uint32_t);
}

static struct graph_words words_of(const struct executable *executable, const struct graph_plan *plan) {
    struct graph_words words = {0};
    if (executable->first_word != NO_BRANCH && plan->branch_count <= executable_branch_room(executable)) {
        words.replay_tag =
            executable->layout.tagged != NULL ? branch_address(executable->context, executable->first_word) : 0;
        words.branches = branch_address(executable->context, executable_first_branch(executable));
        words.first_owner = executable_first_branch(executable);
    }
    return words;
}

/* Makes the call while the graph has its markers. Stores whether it had any, and whether it has all that it should. */
static CUresult call_with_markers(struct executable *executable, struct graph_plan *plan, const struct graph_call *call,
                                  bool *had_markers, bool *complete) {
    struct graph_markers markers = {.graph = call->graph, .plan = plan, .layout = &executable->layout};
    const struct graph_words words = words_of(executable, plan);
    *complete = plan->editable && graph_markers_add(&markers, executable->context, &words);
    const CUresult result = call->make(call->user);
    /* A marker is about to be destroyed, so the program must not be left with its handle. */
    for (unsigned i = 0; result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE && i < 2; ++i) {
        if (call->blamed[i] != NULL)
            *call->blamed[i] = graph_markers_node_of(&markers, *call->blamed[i]);
    }
    *had_markers = graph_markers_remove(&markers);
    return result;
}

/* Notes what could run behind a fault in this graph with no gate ahead of it. */
static void note_ungated(struct executable *executable, const struct graph_plan *plan) {
    executable->has_ungated_exits = plan->hides_exits;
    executable->has_ungated_kernels = plan->hides_order;
    for (uint32_t i = 0; i < plan->node_count; ++i) {
        const struct plan_node *node = &plan->nodes[i];
        const bool is_gated =
            executable->is_marked && (executable->layout.gates_kernels || graph_node_reaches_host(node->type));
        if (!executable->is_marked && node->edges_in > 0)
            executable->has_ungated_exits |= graph_node_reaches_host(node->type);
        if (!is_gated && node->edges_in > 0)
            executable->has_ungated_kernels |=
                !executable->is_marked || executable->layout.stride != 1 || node->programmatic_in;
    }
}

static void prepare(struct executable *executable, struct graph_plan *plan, unsigned long long flags) {
    struct context *context = executable->context;
    const uint64_t gate = gate_address(context->handle);
    plan->editable &= !context->launches->is_light && context->marker_kernel != NULL && plan->step_count > 0 &&
                      (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0 &&
                      graph_layout_choose(&executable->layout, plan, gate, gate != 0 && gate_kernels_see_host());
    if (plan->editable && plan->branch_count <= GRAPH_MAX_BRANCHES && plan->step_count <= RING_MAX_NODES)
        executable_take_words(executable, plan->branch_count);
}

static bool may_copy(const struct graph_plan *plan) {
    bool found = plan->node_count == 0;
    for (uint32_t i = 0; i < plan->node_count; ++i) {
        const CUgraphNodeType type = plan->nodes[i].type;
        found |= type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_GRAPH;
    }
    return found;
}

CUresult graphs_instantiate(struct context *context, const struct graph_call *call, const CUgraphExec *handle,
                            unsigned long long flags) {
    struct executable *executable = context != NULL ? executable_create(context) : NULL;
    if (executable == NULL)
        return call->make(call->user);
    struct graph_plan plan;
    if (graph_plan_make(&plan, context, call->graph))
        prepare(executable, &plan, flags);
    bool had_markers;
    CUresult result = call_with_markers(executable, &plan, call, &had_markers, &executable->is_marked);
    if (result != CUDA_SUCCESS && had_markers) {
        /* The markers may be what the driver refused. */
        executable->is_marked = false;
        result = call->make(call->user);
    }
    if (result == CUDA_SUCCESS) {
        executable->number = ++graph_count;
        executable->may_copy = may_copy(&plan);
        note_ungated(executable, &plan);
        executable_describe(executable, &plan, true, executable->is_marked && executable->first_word != NO_BRANCH);
        executable_list(executable, *handle);
    } else {
        executable_retire(executable);
    }
    graph_plan_free(&plan);
    return result;
}

CUresult graphs_update(CUgraphExec handle, const struct graph_call *call) {
    struct executable *executable = executable_find(handle);
    if (executable == NULL || executable->context->dead)
        return call->make(call->user);
    /* The new graph gets markers in the same places, so that it matches if it would have matched without them. */
    struct graph_plan plan;
    graph_plan_make(&plan, executable->context, call->graph);
    plan.editable &= executable->is_marked;
    bool had_markers;
    bool complete;
    const CUresult result = call_with_markers(executable, &plan, call, &had_markers, &complete);
    if (result == CUDA_SUCCESS)
        executable_describe(executable, &plan, false, complete && words_of(executable, &plan).branches != 0);
    graph_plan_free(&plan);
    return result;
}

void graphs_note_kernel(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    struct executable *executable = executable_find(handle);
    if (executable != NULL && !executable->context->dead)
        executable_change_node(executable, node, params);
}

/* Launches of one graph run one at a time, even from different streams. The writes ahead of this one must keep to that,
 * or they would clear the branches of one that is still running. */
static void follow_last_launch(struct executable *executable, CUstream stream) {
    unsigned long long stream_id = 0;
    driver.stream_id(stream, &stream_id);
    if (executable->last_launch != NULL && stream_id != executable->last_stream)
        driver.wait_for_event(stream, executable->last_launch, 0);
    executable->last_stream = stream_id;
}

static void check_gates(const struct executable *executable) {
    if (executable == NULL || executable->has_ungated_exits ||
        (executable->has_ungated_kernels && gate_kernels_see_host()))
        gate_give_up("a graph has work that can reach the host, and devlog can't put a gate ahead of it");
}

CUresult graphs_launch(struct context *context, CUgraphExec handle, const struct devlog_launch_call *call) {
    struct executable *executable = executable_find(handle);
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult usable = driver.capture_info != NULL
                                ? driver.capture_info(call->stream, &capture, NULL, NULL, NULL, NULL)
                                : CUDA_ERROR_NOT_INITIALIZED;
    const bool runs_now = usable == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_NONE;
    if (runs_now)
        check_gates(executable);
    if (context == NULL) {
        gate_stream(call->stream);
        return (CUresult)call->launch(call->context);
    }
    struct graph_launch graph = {0};
    const bool is_known = executable != NULL && executable->context == context;
    const bool has_words = is_known && runs_now && executable->is_marked && executable->first_word != NO_BRANCH;
    if (is_known)
        graph = (struct graph_launch){.number = executable->number, .replay = ++executable->replays};
    if (is_known && runs_now)
        graph.position = executable_publish(executable);
    if (has_words) {
        graph.branches = branch_address(context, executable_first_branch(executable));
        graph.branch_count = executable->branch_count;
        graph.replay_tag = executable->layout.tagged != NULL ? branch_address(context, executable->first_word) : 0;
        follow_last_launch(executable, call->stream);
    }
    const CUresult result = (CUresult)launcher_run_graph(context, call, &graph);
    if (!is_known || executable->may_copy)
        gate_note_copy();
    if (has_words && result == CUDA_SUCCESS && context_make_event(context, &executable->last_launch))
        driver.record_event(executable->last_launch, call->stream);
    return result;
}

void graphs_destroy(CUgraphExec handle) {
    executable_unlist(handle);
}
