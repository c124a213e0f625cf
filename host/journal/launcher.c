/* Makes a launch, enters it in the journal, and queues a checkpoint ahead of it. */
#include "journal/launcher.h"

#include "base/clock.h"
#include "base/demangle.h"
#include "cuda/build_variant.h"
#include "journal/gate.h"
#include "journal/slots.h"
#include "journal/tracks.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define TURN_TIMEOUT_NS (2 * NS_PER_MS)

/* A launch on its way through the journal. */
struct pending {
    struct context *context;
    const struct devlog_launch_call *call;
    const struct graph_launch *graph; /* This is NULL for a kernel. */
    const struct launch_details *details;
    struct kernel kernel;
    struct callers callers;
    const struct ring_origin *origin;
    struct ring_launch launch;
    uint64_t gate;
};

static bool is_dependent(const struct pending *pending) {
    return (pending->launch.flags & RING_LAUNCH_DEPENDENT) != 0;
}

static bool launches_block(void) {
    const char *value = getenv("CUDA_LAUNCH_BLOCKING");
    return value != NULL && value[0] == '1';
}

/* Returns whether the kernel was started. A launch that blocks gives its own kernel's fault as its status. */
static bool make_launch(struct pending *pending, int *status) {
    struct context *context = pending->context;
    const bool was_dead = context->dead;
    *status = pending->call->launch(pending->call->context);
    if (*status == 0)
        return true;
    context_store_error(context, (CUresult)*status);
    if (!was_dead && driver_error_is_sticky((CUresult)*status) && launches_block())
        return true;
    slots_refuse(context, &pending->launch,
                 &(struct refused_launch){.error = *status,
                                          .handle = pending->kernel.handle,
                                          .function = pending->kernel.function,
                                          .cluster = pending->details != NULL ? pending->details->cluster : NULL});
    return false;
}

/* Checkpoints and events fill a stream's queue faster than the launches alone, and driver 580 crashes if a kernel
 * faults while cuGraphLaunch waits for room in it. So a graph's launch does its waiting here. */
static void wait_for_room(struct context *context, const struct track *track) {
    while (!context->dead && track_finished(track) < track->recent[track->entered % TRACK_QUEUED_GRAPHS]) {
        clock_sleep_ns(50 * NS_PER_US);
        tracks_poll(context);
        context_check_error(context);
    }
}

/* A marker tags the grid that is launched next in its context, so threads take turns once there are markers. The driver
 * makes them take turns anyway. A thread that the driver keeps waiting loses its turn, and holds up nobody. Returns the
 * value for end_turn, which is 0 if this thread goes without a turn. */
static int64_t begin_turn(struct launches *launches) {
    for (;; sched_yield()) {
        const int64_t now_ns = clock_steady_ns();
        int64_t since_ns = 0;
        if (atomic_compare_exchange_strong(&launches->turn_since_ns, &since_ns, now_ns))
            return now_ns;
        if (now_ns - since_ns > TURN_TIMEOUT_NS)
            return 0;
    }
}

static void end_turn(struct launches *launches, int64_t turn) {
    if (turn != 0)
        launches->turn_since_ns = 0;
}

static uint64_t checkpoint_address(const struct pending *pending, const struct track *track) {
    return track != NULL && !is_dependent(pending) && pending->launch.previous > track_finished(track)
               ? journal_gpu_address(pending->context, &track->in_ring->track.finished)
               : 0;
}

static bool queue_tagging_marker(const struct pending *pending, const struct track *track) {
    struct marker marker = {.gate = pending->gate,
                            .checkpoint = checkpoint_address(pending, track),
                            .passed = pending->launch.previous,
                            .tags = CONTROL_ADDRESS(pending->context, tags),
                            .running = pending->context->running,
                            .tag = pending->launch.number,
                            .grid = journal_gpu_address(pending->context, &track->in_ring->grid),
                            .action = MARKER_TAG_LAUNCH,
                            .owner = track->index,
                            .kernel_number = pending->kernel.number,
                            .kernel = pending->launch.kernel};
    return stream_queue_marker(pending->context, pending->call->stream, &marker);
}

/* What a graph's markers store is constant, so its branches are cleared and its replay is counted from outside it. */
static void add_graph_writes(const struct pending *pending, struct stream_ops *ops) {
    const struct graph_launch *graph = pending->graph;
    for (uint32_t i = 0; i < graph->branch_count; ++i)
        stream_ops_add_write32(ops, graph->branches + i * sizeof(uint32_t), 0);
    /* A filter by launch needs the form of tag that has the launch's number. */
    const uint32_t named_graph = pending->context->steering.needs_number ? 0 : graph->number;
    if (graph->replay_tag != 0)
        stream_ops_add_write64(ops, graph->replay_tag,
                               ring_tag_in_graph(pending->launch.number, named_graph, graph->replay));
}

/* A stream that has just made a copy carries out memory operations on the copy engine, which a fault doesn't stop. So
 * there a gate could be passed before it is closed. A marker is a kernel, and no kernel starts after a fault. */
static bool may_follow_copy(struct track *track) {
    const uint64_t copies = gate_copies_so_far();
    const bool changed = track == NULL || track->copies_seen != copies;
    if (track != NULL)
        track->copies_seen = copies;
    return changed;
}

/* `track` may be NULL. A stream write between two dependent launches would make the second wait for the first. */
static void queue_ahead(const struct pending *pending, struct track *track, bool tagged) {
    CUstream stream = pending->call->stream;
    if (is_dependent(pending) || (tagged && queue_tagging_marker(pending, track)))
        return;
    if (pending->gate != 0 && may_follow_copy(track))
        stream_queue_marker(pending->context, stream, &(struct marker){.gate = pending->gate});
    struct stream_ops ops;
    ops.count = 0;
    stream_ops_add_gate(&ops, pending->gate);
    const uint64_t checkpoint = checkpoint_address(pending, track);
    if (checkpoint != 0)
        stream_ops_add_write64(&ops, checkpoint, pending->launch.previous);
    if (pending->graph != NULL)
        add_graph_writes(pending, &ops);
    stream_ops_queue(&ops, stream);
}

static int run_on_track(struct pending *pending, struct track *track) {
    struct context *context = pending->context;
    struct launches *launches = context->launches;
    struct ring_launch *launch = &pending->launch;
    if (pending->graph != NULL)
        wait_for_room(context, track);
    launch->track = track->index;
    launch->previous = track_newest(track);
    slots_enter(context, launch, pending->origin, track->chain_waits_for);

    const bool wants_tag = pending->kernel.has_statements && !is_dependent(pending);
    if (wants_tag && !launches->has_tagged)
        launches->has_tagged = true;
    const int64_t turn = launches->has_tagged ? begin_turn(launches) : 0;
    queue_ahead(pending, track, wants_tag && turn != 0);
    int status;
    const bool started = make_launch(pending, &status);
    end_turn(launches, turn);

    if (started && !is_dependent(pending))
        track->chain_waits_for = launch->previous;
    if (started)
        track_accept(context, track, pending->call->stream, launch->number, is_dependent(pending));
    else
        track->has_stray = true;
    return status;
}

/* Returns false if the driver doesn't give it. The stream must not be in a capture. */
static bool find_stream_id(struct pending *pending) {
    if (pending->details != NULL && pending->details->stream.context != NULL) {
        pending->launch.stream = pending->details->stream.id;
        return true;
    }
    unsigned long long id = 0;
    const bool known = driver.stream_id(pending->call->stream, &id) == CUDA_SUCCESS;
    pending->launch.stream = id;
    if (known)
        known_streams_add(pending->call->stream, (struct known_stream){pending->context, id});
    return known;
}

/* A light journal adds nothing to the stream, and so never learns when the launch ends. */
static int run_lightly(struct pending *pending) {
    find_stream_id(pending);
    pending->launch.flags |= RING_LAUNCH_UNTRACKED | RING_LAUNCH_LIGHT;
    slots_enter(pending->context, &pending->launch, pending->origin, 0);
    int status;
    make_launch(pending, &status);
    return status;
}

static int run_in_stream(struct pending *pending) {
    if (pending->context->launches->is_light)
        return run_lightly(pending);
    const bool known = find_stream_id(pending);
    pending->gate = gate_address(pending->context->handle);
    /* A gate ends the overlap of two dependent launches, so a chain has none unless the host could see its effects. */
    if (pending->gate != 0 && (pending->kernel.has_statements || gate_kernels_see_host()))
        pending->launch.flags &= ~(uint32_t)RING_LAUNCH_DEPENDENT;
    /* So does a marker, without which a filter can't tell the launch or its kernel. */
    if (pending->kernel.has_statements && pending->context->steering.needs_launch)
        pending->launch.flags &= ~(uint32_t)RING_LAUNCH_DEPENDENT;
    struct track *track = known ? track_take(pending->context, pending->launch.stream) : NULL;
    int status;
    if (track != NULL) {
        status = run_on_track(pending, track);
        track_release(track);
        return status;
    }
    pending->launch.flags |= RING_LAUNCH_UNTRACKED;
    gate_note_stream_waits_for_host(); /* Nothing will tell when this launch has ended. */
    slots_enter(pending->context, &pending->launch, pending->origin, 0);
    queue_ahead(pending, NULL, false);
    make_launch(pending, &status);
    return status;
}

/* Without the wrappers the graph's replays can't be seen, so a marker on each side says when this launch is running.
 * There are always these two, even while logging is stopped, so that a second capture can update the first's graph. */
static int run_in_capture(struct pending *pending) {
    struct context *context = pending->context;
    struct marker marker = {0};
    if (context->launches->is_light)
        return pending->call->launch(pending->call->context);
    if (context->logging) {
        pending->launch.flags |= RING_LAUNCH_CAPTURED;
        slots_enter(context, &pending->launch, pending->origin, 0);
        context->launches->has_captures = true;
        marker = (struct marker){.tags = CONTROL_ADDRESS(context, tags),
                                 .running = context->running,
                                 .tag = ring_tag_in_graph(pending->launch.number, 0, 0),
                                 .captured = journal_gpu_address(context, context->launches->streams->captured),
                                 .action = MARKER_TAG_NODE,
                                 .owner = (uint32_t)pending->launch.number | 0x80000000U,
                                 .kernel_number = pending->kernel.number,
                                 .kernel = pending->launch.kernel};
    }
    stream_queue_marker(context, pending->call->stream, &marker);
    int status = 0;
    if (marker.action == MARKER_TAG_NODE) {
        make_launch(pending, &status);
        marker.action = MARKER_UNTAG_NODE;
    } else {
        status = pending->call->launch(pending->call->context);
    }
    stream_queue_marker(context, pending->call->stream, &marker);
    return status;
}

/* The node that a capture has just made is the one that the stream's next work would wait for. */
static int run_and_note_node(const struct pending *pending) {
    const struct devlog_launch_call *call = pending->call;
    const int status = call->launch(call->context);
    CUstreamCaptureStatus capture;
    const CUgraphNode *newest = NULL;
    size_t count = 0;
    if (status == 0 && driver.capture_info(call->stream, &capture, NULL, NULL, &newest, &count) == CUDA_SUCCESS &&
        count == 1)
        origin_note_node(*newest, &pending->kernel, pending->origin, pending->callers);
    return status;
}

static int run(struct pending *pending) {
    struct context *context = pending->context;
    const struct devlog_launch_call *call = pending->call;
    /* A loop that checks nothing would otherwise fill the journal with launches that never ran. */
    if (context->dead && context->launches->late_count++ >= RING_LATE_LAUNCHES)
        return call->launch(call->context);
    CUstreamCaptureStatus capture;
    const CUresult result = driver.capture_info(call->stream, &capture, NULL, NULL, NULL, NULL);
    if (result != CUDA_SUCCESS)
        context_store_error(context, result);
    /* With the wrappers a capture is left as it is, and the graph is looked at when it is instantiated. */
    if (result == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_ACTIVE && pending->graph == NULL)
        return build_variant_wrapped ? run_and_note_node(pending) : run_in_capture(pending);
    const bool runs_now =
        result == CUDA_SUCCESS ? capture == CU_STREAM_CAPTURE_STATUS_NONE : driver_error_is_sticky(result);
    return runs_now && (context->logging || build_variant_wrapped) ? run_in_stream(pending)
                                                                   : call->launch(call->context);
}

int launcher_run_kernel(struct context *context, const struct devlog_launch_call *call,
                        const struct launch_details *details) {
    struct pending pending = {.context = context,
                              .call = call,
                              .details = details,
                              .callers = stack_take_for_launch((uintptr_t)call->function),
                              .kernel = kernels_find(context, call->function, call->name),
                              .launch.flags = details->dependent ? RING_LAUNCH_DEPENDENT : 0};
    struct ring_origin origin[ORIGIN_ROOM(&pending.kernel)];
    origin_begin(origin, context, pending.callers);
    origin_add_arguments(origin, context, &pending.kernel, details->arguments);
    pending.origin = origin;
    struct ring_kernel *kernel = &pending.launch.kernel;
    kernel->name = pending.kernel.name;
    kernel->shared_bytes = call->shared_bytes < UINT32_MAX ? (uint32_t)call->shared_bytes : UINT32_MAX;
    memcpy(kernel->grid, call->grid, sizeof kernel->grid);
    memcpy(kernel->block, call->block, sizeof kernel->block);
    return run(&pending);
}

void launcher_refuse_unloadable(struct context *context, const char *symbol, const struct stack *stack,
                                const struct image_targets *targets, CUresult error) {
    char *name = symbol != NULL ? demangle(symbol) : NULL;
    struct ring_launch launch = {.kernel.name = slots_add_text(context, name != NULL ? name : KERNEL_UNKNOWN),
                                 .flags = RING_LAUNCH_UNTRACKED};
    free(name);
    struct ring_origin origin;
    origin_begin(&origin, context, (struct callers){.stack = stack});
    slots_enter(context, &launch, &origin, 0);
    slots_refuse(context, &launch, &(struct refused_launch){.error = (int)error, .targets = targets});
}

int launcher_run_linked(const struct devlog_launch_call *call) {
    struct context *context = context_of_stream(call->stream);
    return context != NULL ? launcher_run_kernel(context, call, &(struct launch_details){0})
                           : call->launch(call->context);
}

int launcher_run_graph(struct context *context, const struct devlog_launch_call *call,
                       const struct graph_launch *graph) {
    struct {
        struct ring_origin origin;
        uint64_t nodes;
    } made = {.nodes = graph->position};
    origin_begin(&made.origin, context, (struct callers){.stack = stack_take(0)});
    made.origin.bytes = sizeof made.nodes;
    return run(&(struct pending){.context = context,
                                 .origin = &made.origin,
                                 .call = call,
                                 .graph = graph,
                                 .launch = {.flags = RING_LAUNCH_GRAPH | RING_LAUNCH_NUMBERED_GRAPH,
                                            .detail = graph->number,
                                            .replay = graph->replay}});
}
