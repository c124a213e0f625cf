/* What devlog does before and after a call that it forwards to the driver. */
#include "preload/roles.h"

#include "journal/allocations.h"
#include "journal/gate.h"
#include "journal/graph_plan.h"
#include "journal/graphs.h"
#include "journal/kernels.h"
#include "journal/known_streams.h"
#include "journal/launches.h"
#include "preload/memory_calls.h"
#include "preload/module_calls.h"
#include "session/inspector.h"
#include "session/session.h"
#include "session/watcher.h"

#include <errno.h>
#include <string.h>

static void *pointer_at(const struct forwarded *call, int index) {
    return (void *)call->words[index];
}

struct context *role_start_context(CUstream stream) {
    struct context *context = context_of_stream(stream);
    if (context != NULL && (context->logging || context->dead))
        return context;
    struct problem ignored;
    CUcontext handle = driver_load(&ignored) == DRIVER_READY ? driver_context_of(stream) : NULL;
    if (handle == NULL)
        return NULL;
    const CUstreamCaptureMode mode = driver_enter(handle);
    context = session_start_context();
    driver_leave(mode);
    return context;
}

/* A driver that calls its own exported functions would otherwise bring this back here without end. */
static void check_every_context(void) {
    static _Thread_local bool is_checking;
    if (is_checking)
        return;
    is_checking = true;
    for (struct context *context = context_first(); context != NULL; context = context->next)
        context_check_error(context);
    is_checking = false;
}

static void queue_gate(const struct forwarded *call) {
    const struct entry_row *row = call->row;
    if (row->role != ROLE_EVENT)
        gate_note_copy();
    if (!gates_are_in_streams() || (row->role == ROLE_EVENT && !gate_is_needed_for_events()) ||
        (row->argument != ARGUMENT_NONE && !gate_is_needed_for(call->words[row->argument])))
        return;
    CUstream stream = row->stream >= 0 ? pointer_at(call, row->stream) : NULL;
    gate_stream(stream_meant(stream, row->per_thread));
}

static bool waits_for_kernels(const struct entry_row *row) {
    return row->role == ROLE_WAIT || row->role == ROLE_FREE ||
           (row->role == ROLE_COPY && row->stream == ARGUMENT_DEFAULT);
}

static _Thread_local struct context *awaited;

/* The memory clock when this thread's call began. */
static _Thread_local uint64_t called;

void role_before(const struct forwarded *call) {
    if (call->row->role >= ROLE_ANY_NODE)
        called = allocations_clock;
    if (waits_for_kernels(call->row) && awaited == NULL)
        awaited = launches_begin_wait();
    switch ((enum role)call->row->role) {
    case ROLE_HOST_WAIT:
        gate_note_stream_waits_for_host();
        break;
    case ROLE_HOST_WORK:
        gate_note_stream_waits_for_host();
        queue_gate(call);
        break;
    case ROLE_COPY:
    case ROLE_STORE:
    case ROLE_EVENT:
        queue_gate(call);
        break;
    case ROLE_SHARE_HOST:
    case ROLE_ALLOCATE_MANAGED:
    case ROLE_ALLOCATE_PINNED:
    case ROLE_REGISTER:
        gate_note_shared_memory(false);
        break;
    case ROLE_SHARE_DEVICE:
    case ROLE_IMPORT:
        gate_note_shared_memory(true);
        break;
    case ROLE_DESTROY_GRAPH:
        graphs_destroy(pointer_at(call, 0));
        break;
    case ROLE_NEW_CONTEXT:
        /* cuInit would be too soon: a launcher such as torchrun calls it, and never uses a GPU. */
        inspector_after_driver_init();
        break;
    case ROLE_DUMP_SETTING:
        inspector_yield();
        break;
    case ROLE_UNLOAD:
        kernels_expire();
        stack_expect_unload();
        break;
    case ROLE_END_STREAM:
        known_streams_expire();
        break;
    case ROLE_END_CONTEXT:
        known_streams_expire();
        inspector_before_context_ends();
        /* An error goes with its context, and so do the events behind its launches, so both are looked at first. */
        watcher_pause();
        check_every_context();
        for (struct context *context = context_first(); context != NULL; context = context->next)
            launches_poll(context);
        launches_pause_polls();
        break;
    default:
        break;
    }
}

/* Every kernel in a graph was captured or came through here, so this reaches those that instantiation can't see: in the
 * body of a conditional node, or in a child graph that is swapped in later. */
static void note_kernel_node(const struct forwarded *call) {
    const struct entry_row *row = call->row;
    const struct any_node *any = pointer_at(call, row->argument);
    if (row->role == ROLE_ANY_NODE && any->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return;
    /* The later form of a kernel node's parameters begins with the earlier one. */
    CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
    memcpy(&params, row->role == ROLE_ANY_NODE ? (const void *)&any->kernel : any,
           row->role == ROLE_OLD_KERNEL_NODE ? sizeof(CUDA_KERNEL_NODE_PARAMS_v1) : sizeof params);
    if (strncmp(row->base, "cuGraphExec", strlen("cuGraphExec")) == 0) {
        graphs_note_kernel(pointer_at(call, 0), pointer_at(call, 1), &params);
        return;
    }
    struct context *context = role_start_context(CU_STREAM_LEGACY);
    if (context != NULL && params.func == NULL && params.ctx != NULL && params.ctx != context->handle) {
        const CUstreamCaptureMode mode = driver_enter(params.ctx);
        context = role_start_context(CU_STREAM_LEGACY);
        driver_leave(mode);
    }
    /* A call that adds a node stores its handle, and one that changes a node takes it. */
    CUgraphNode node = strncmp(row->base, "cuGraphAdd", strlen("cuGraphAdd")) == 0 ? *(CUgraphNode *)pointer_at(call, 0)
                                                                                   : pointer_at(call, 0);
    struct buffer origin = {0};
    if (context != NULL)
        graph_describe_kernel(context, node, &params, true, &(struct ring_kernel){0}, &origin);
    buffer_free(&origin);
}

/* An event of one context can let another context's work go ahead. */
static void note_context(CUcontext context) {
    static _Atomic(CUcontext) first;
    CUcontext known = NULL;
    if (!atomic_compare_exchange_strong(&first, &known, context) && known != context)
        gate_note_shared_memory(true);
}

/* The driver has said that some work is finished. Returns what it would have said with no inspection. */
static CUresult after_progress(const struct entry_row *row) {
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (row->role == ROLE_QUERY)
            launches_poll_if_cheap(context);
        else
            launches_poll(context);
    }
    if (!gates_are_enabled())
        return CUDA_SUCCESS;
    /* The journal calls a launch finished only once that is confirmed. */
    struct context *context = context_current();
    const bool is_confirmed = context != NULL && context->logging && !context->dead && !gates_are_closed() &&
                              gate_address(context->handle) != 0 && !launches_in_flight(context);
    if (is_confirmed || gate_confirm_health(driver_context_of(CU_STREAM_LEGACY)))
        return CUDA_SUCCESS;
    return inspector_correct_result(CUDA_SUCCESS);
}

static void after_success(const struct forwarded *call) {
    const struct entry_row *row = call->row;
    if (row->role == ROLE_OLD_KERNEL_NODE || row->role == ROLE_KERNEL_NODE || row->role == ROLE_ANY_NODE)
        note_kernel_node(call);
    if (row->role >= ROLE_ANY_NODE)
        memory_note_call(call, called);
    if (row->role == ROLE_NEW_CONTEXT)
        note_context(*(CUcontext *)pointer_at(call, 0));
}

CUresult role_note_result(CUresult result) {
    if (result == CUDA_SUCCESS || !driver_error_is_sticky(result))
        return result;
    allocations_note_host_memory();
    check_every_context();
    return inspector_correct_result(result);
}

CUresult role_after(const struct forwarded *call, CUresult result) {
    const int saved = errno;
    launches_end_wait(awaited);
    awaited = NULL;
    if (result == CUDA_SUCCESS && (waits_for_kernels(call->row) || call->row->role == ROLE_QUERY))
        result = after_progress(call->row);
    if (result == CUDA_SUCCESS)
        after_success(call);
    if (call->row->role >= ROLE_LOAD_IMAGE && call->row->role <= ROLE_KERNEL_FUNCTION)
        module_note_call(call, result);
    if (call->row->role == ROLE_END_CONTEXT) {
        inspector_after_context_ends();
        for (struct context *context = context_first(); context != NULL; context = context->next)
            context_present(context);
        launches_resume_polls();
        watcher_resume();
        known_streams_expire();
        allocations_check_contexts();
    }
    result = role_note_result(result);
    errno = saved;
    return result;
}
