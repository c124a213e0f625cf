/* Makes a launch, and queues the journal's writes around it. */
#include "journal/launcher.h"

#include "base/clock.h"
#include "cuda/build_variant.h"
#include "journal/launches.h"
#include "journal/writes.h"

#include <string.h>

/* A launch on its way through the journal. */
struct pending {
    const struct devlog_launch_call *call;
    struct kernel kernel;
    struct ring_launch launch;
    struct journal_writes writes;
};

static void add_write(struct pending *pending, struct journal_write write) {
    pending->writes.of[pending->writes.count++] = write;
}

static CUresult queue_writes(const struct context *context, struct pending *pending) {
    struct journal_writes writes = pending->writes;
    CUstream stream = pending->call->stream;
    pending->writes.count = 0;
    if ((pending->launch.flags & RING_LAUNCH_CAPTURED) != 0 && writes.count > 0)
        return driver.launch(context->write_kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&writes}, NULL);
    return driver_queue_writes(stream, writes.of, writes.count);
}

static int make_launch(struct context *context, struct pending *pending) {
    const int status = pending->call->launch(pending->call->context);
    if (status != 0) {
        context_store_error(context, (CUresult)status);
        launches_refuse(context, &pending->launch, pending->kernel.function, status);
    }
    return status;
}

/* The writes fill a stream's queue three times as fast as the launches alone, and driver 580 crashes if a kernel faults
 * while cuGraphLaunch waits for room in it. So a graph launch does its waiting here. */
static void wait_for_room(struct context *context, struct track *track, bool is_graph) {
    uint64_t *oldest = &track->recent[track->entered++ % TRACK_QUEUE_LAUNCHES];
    while (is_graph && !context->dead && launches_finished_on(context, track->index) < *oldest) {
        clock_sleep_ns(50 * NS_PER_US);
        context_check_error(context);
    }
    *oldest = track->written;
}

static int run_on_track(struct context *context, struct track *track, struct pending *pending, bool dependent,
                        const struct graph_launch *graph) {
    struct ring_launch *launch = &pending->launch;
    wait_for_room(context, track, graph != NULL);
    launches_enter_on_track(context, track, launch, &pending->kernel, dependent);
    const bool chained = (launch->flags & RING_LAUNCH_CHAINED) != 0;

    const bool ends_chain = !dependent && launch->previous > track->written;
    if (ends_chain)
        add_write(pending, writes_finish(context, track->index, launch->previous));
    const bool tagged = pending->kernel.has_statements && !chained && track->tag != NO_TAG;
    if (tagged && track->tag_high != launch->number >> 32)
        add_write(pending,
                  writes_set_tag_high(context, track->tag, track->tag_high = (uint32_t)(launch->number >> 32)));
    if (tagged)
        add_write(pending, writes_set_tag(context, track->tag, &launch->kernel, (uint32_t)launch->number));
    if (graph != NULL)
        driver_queue_writes(pending->call->stream, graph->ahead, graph->ahead_count);
    /* A write that the driver refused must never be waited for. */
    if (queue_writes(context, pending) == CUDA_SUCCESS && ends_chain)
        track->written = launch->previous;

    const int status = make_launch(context, pending);
    if (tagged)
        add_write(pending, writes_clear_tag(context, track->tag));
    if (status == 0)
        launches_accept(context, launch);
    if (status == 0 && !chained)
        add_write(pending, writes_finish(context, track->index, launch->number));
    if (queue_writes(context, pending) == CUDA_SUCCESS && status == 0 && !chained)
        track->written = launch->number;
    return status;
}

static int run_in_stream(struct context *context, struct pending *pending, bool dependent,
                         const struct graph_launch *graph) {
    unsigned long long stream = 0;
    const bool known = driver.stream_id(pending->call->stream, &stream) == CUDA_SUCCESS;
    pending->launch.stream = stream;
    struct track *track = launches_take_track(context, &pending->launch, known);
    if (track == NULL)
        return make_launch(context, pending);

    pthread_mutex_lock(&track->lock);
    const int status = run_on_track(context, track, pending, dependent, graph);
    pthread_mutex_unlock(&track->lock);
    --track->users;
    return status;
}

/* The graph's replays can't be seen from here, so its own writes say when this launch is running. */
static int run_in_capture(struct context *context, struct pending *pending, uint64_t capture_id) {
    struct capture capture;
    const uint32_t offset =
        launches_enter_captured(context, &pending->launch, capture_id, pending->call->stream, &capture);
    const bool tagged = offset != 0 && capture.tag != NO_TAG;
    if (offset != 0)
        add_write(pending, writes_set_branch(context, capture.branch, RING_BRANCH_RUNNING | offset));
    if (tagged) {
        add_write(pending, writes_set_tag_high(context, capture.tag, RING_TAG_NODE));
        add_write(pending, writes_set_tag(context, capture.tag, &pending->launch.kernel, offset));
    }
    queue_writes(context, pending);
    const int status = make_launch(context, pending);
    if (tagged)
        add_write(pending, writes_clear_tag(context, capture.tag));
    if (offset != 0)
        add_write(pending, writes_set_branch(context, capture.branch, 0));
    queue_writes(context, pending);
    return status;
}

static int run(struct context *context, struct pending *pending, bool dependent, const struct graph_launch *graph) {
    if (launches_is_too_late(context))
        return pending->call->launch(pending->call->context);
    CUstreamCaptureStatus capture;
    cuuint64_t id = 0;
    const CUresult result = driver.capture_info(pending->call->stream, &capture, &id, NULL, NULL, NULL);
    if (result == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return run_in_stream(context, pending, dependent, graph);
    /* The preloaded library leaves a capture as it is, and looks at the graph when it is instantiated. */
    if (result == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_ACTIVE && !build_variant_preloaded)
        return run_in_capture(context, pending, id);
    context_store_error(context, result);
    if (!driver_error_is_sticky(result))
        return pending->call->launch(pending->call->context);
    return run_in_stream(context, pending, dependent, graph);
}

int launcher_run_kernel(struct context *context, const struct devlog_launch_call *call, bool dependent) {
    struct pending pending = {.call = call, .kernel = launches_learn(context, call->function, call->name)};
    struct ring_kernel *kernel = &pending.launch.kernel;
    kernel->name = pending.kernel.name;
    kernel->shared_bytes = call->shared_bytes < UINT32_MAX ? (uint32_t)call->shared_bytes : UINT32_MAX;
    memcpy(kernel->grid, call->grid, sizeof kernel->grid);
    memcpy(kernel->block, call->block, sizeof kernel->block);
    return run(context, &pending, dependent, NULL);
}

int launcher_run_graph(struct context *context, const struct devlog_launch_call *call,
                       const struct graph_launch *graph) {
    struct pending pending = {
        .call = call, .launch = {.flags = RING_LAUNCH_GRAPH, .detail = graph->description, .replay = graph->replay}};
    return run(context, &pending, false, graph);
}

int launcher_run_linked(const struct devlog_launch_call *call) {
    struct context *context = context_current();
    return context != NULL && context->logging ? launcher_run_kernel(context, call, false) : call->launch(call->context);
}
