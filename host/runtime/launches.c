/* Writes the journal. docs/protocol.md explains tracks, branches and tags. */
#include "runtime/launches.h"

#include "base/clock.h"
#include "runtime/flavour.h"
#include "runtime/refusal.h"
#include "runtime/say.h"
#include "runtime/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define GRAPH_TAGS 32U /* A statement looks at every tag in use, and a graph never gives its own back. */
#define CAPTURES 16U
#define QUEUE_LAUNCHES 256U

struct track {
    pthread_mutex_t lock; /* Held around a launch and its writes, so that threads on one stream keep their order. */
    atomic_uint users; /* It rises, and `stream` changes, under the journal's lock. The track's own guards the rest. */
    uint64_t stream;
    uint32_t tag;
    uint32_t tag_high;
    void *last_handle;
    uint64_t entered;
    uint64_t recent[QUEUE_LAUNCHES]; /* What `written` was before each of the latest launches. */
    _Atomic uint64_t written;        /* The newest launch with a write behind it. */
    uint64_t noted;                  /* The drain thread's: the newest launch that has its time. */
};

/* One stream of one capture that DEVLOG_LAUNCH has added to. */
struct capture {
    uint64_t id;
    void *stream;
    uint32_t branch;
    uint32_t tag;
};

struct launches {
    pthread_mutex_t lock;
    struct kernels kernels;
    uint64_t count;
    _Atomic uint64_t late_count; /* Of launches after its context failed. */
    atomic_uint track_count;
    struct track tracks[RING_TRACKS];
    uint32_t tag_count;
    uint32_t graph_tag_count;
    uint32_t branch_count;
    uint32_t capture_count;
    struct capture captures[CAPTURES];
};

struct launches *launches_create(void) {
    struct launches *launches = calloc(1, sizeof *launches);
    if (launches == NULL)
        return NULL;
    pthread_mutex_init(&launches->lock, NULL);
    for (size_t i = 0; i < RING_TRACKS; ++i)
        launches->tracks[i] = (struct track){.lock = PTHREAD_MUTEX_INITIALIZER, .tag = NO_TAG};
    return launches;
}

static struct ring_track *ring_track(const struct device *device, uint32_t index) {
    return &device->store.ring->header->tracks[index];
}

static uint64_t finished_on(const struct device *device, uint32_t index) {
    return __atomic_load_n(&ring_track(device, index)->finished, __ATOMIC_ACQUIRE);
}

static struct ring_launch *slot_of(const struct device *device, uint64_t number) {
    const struct ring *ring = device->store.ring;
    return (struct ring_launch *)(void *)ring_table(ring, ring->geometry.journal_offset) +
           number % ring->geometry.journal_slots;
}

/* ---- Words that stream writes store. ---- */

static struct journal_write write32(uint64_t address, uint32_t value) {
    return (struct journal_write){address, value, sizeof value};
}

static struct journal_write write64(uint64_t address, uint64_t value) {
    return (struct journal_write){address, value, sizeof value};
}

static uint64_t tag_address(const struct device *device, uint32_t tag) {
    return CONTROL_ADDRESS(device, tags) + tag * sizeof(struct devlog_tag);
}

struct journal_write launches_set_tag(const struct device *device, uint32_t tag, const struct ring_kernel *kernel,
                                      uint32_t low) {
    const uint32_t *grid = kernel->grid;
    const uint32_t *block = kernel->block;
    return write64(tag_address(device, tag),
                   (uint64_t)low << 32 | devlog_shape_key(grid[0], grid[1], grid[2], block[0], block[1], block[2]));
}

struct journal_write launches_set_tag_high(const struct device *device, uint32_t tag, uint32_t high) {
    return write32(tag_address(device, tag) + offsetof(struct devlog_tag, high), high);
}

struct journal_write launches_clear_tag(const struct device *device, uint32_t tag) {
    return write32(tag_address(device, tag), 0);
}

struct journal_write launches_write_branch(const struct device *device, uint32_t branch, uint32_t value) {
    return write32(device->address + device->store.ring->geometry.branches_offset + branch * sizeof value, value);
}

static struct journal_write write_finished(const struct device *device, uint32_t index, uint64_t number) {
    return write64(device->address + offsetof(struct ring_header, tracks) + index * sizeof(struct ring_track), number);
}

/* ---- These are called with the journal's lock held. ---- */

static uint32_t claim_tag(struct device *device) {
    struct launches *launches = device->launches;
    const uint32_t used = 1;
    const uint64_t address = tag_address(device, launches->tag_count) + offsetof(struct devlog_tag, used);
    return launches->tag_count < DEVLOG_TAG_SLOTS && device_write(device, address, &used, sizeof used)
               ? launches->tag_count++
               : NO_TAG;
}

static uint32_t claim_graph_tag(struct device *device) {
    return device->launches->graph_tag_count < GRAPH_TAGS ? (++device->launches->graph_tag_count, claim_tag(device))
                                                          : NO_TAG;
}

static uint32_t claim_branches(struct device *device, uint32_t count) {
    struct launches *launches = device->launches;
    if (device->write_kernel == NULL || count > device->store.ring->geometry.branch_count - launches->branch_count)
        return NO_BRANCH;
    launches->branch_count += count;
    return launches->branch_count - count;
}

/* The stream's own track, or else an idle one, which keeps the tags in use few. RING_TRACKS if all are busy. */
static uint32_t claim_track(struct device *device, uint64_t stream) {
    struct launches *launches = device->launches;
    const uint32_t count = launches->track_count;
    uint32_t index = 0;
    while (index < count && launches->tracks[index].stream != stream)
        ++index;
    for (uint32_t i = 0; index == count && i < count; ++i) {
        if (launches->tracks[i].users == 0 && finished_on(device, i) >= ring_track(device, i)->newest)
            index = i;
    }
    if (index == RING_TRACKS)
        return index;
    launches->track_count = index == count ? count + 1 : count;
    launches->tracks[index].stream = stream;
    ++launches->tracks[index].users;
    return index;
}

static void enter(struct device *device, struct ring_launch *launch) {
    const uint64_t number = ++device->launches->count;
    struct ring_launch *slot = slot_of(device, number);
    /* ORDER(slot): a reader takes a slot only if its number is the same before and after the copy. */
    __atomic_store_n(&slot->number, 0, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    launch->queued_ns = clock_wall_ns();
    *slot = *launch;
    launch->number = number;
    __atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
    __atomic_store_n(&device_state(device)->launch_count, number, __ATOMIC_RELEASE);
}

static void keep_refusal(struct device *device, const struct ring_launch *launch, const char *reason) {
    struct ring_header *header = device->store.ring->header;
    for (uint32_t i = 0; i < RING_REFUSALS; ++i) {
        struct ring_refusal *kept = &header->refusals[i];
        if (i == header->state.refusal_count) {
            *kept = (struct ring_refusal){*launch, 1};
            __atomic_store_n(&header->state.refusal_count, i + 1, __ATOMIC_RELEASE);
            say("launch %" PRIu64 ", %.200s, never ran: %s", launch->number,
                (launch->flags & RING_LAUNCH_GRAPH) != 0 ? "a graph"
                                                         : ring_heap_text(device->store.ring, launch->kernel.name),
                reason);
            return;
        }
        if (kept->first.kernel.name == launch->kernel.name && kept->first.detail == launch->detail) {
            ++kept->count;
            return;
        }
    }
}

static void refuse(struct device *device, struct ring_launch *launch, CUfunction function, int status) {
    /* With a sticky error the launch is not at fault: it is only the first to hear of an earlier one. */
    struct problem reason = {"the context had already failed"};
    verdict_store(device, (CUresult)status);
    if (!device->dead)
        refusal_explain(device, function, &launch->kernel, status, &reason);
    launch->flags |= RING_LAUNCH_REFUSED;
    launch->detail = kernels_add_text(&device->launches->kernels, device, reason.text);
    struct ring_launch *slot = slot_of(device, launch->number);
    if (slot->number == launch->number) {
        slot->detail = launch->detail;
        __atomic_store_n(&slot->flags, launch->flags, __ATOMIC_RELEASE);
    }
    if (!device->dead)
        keep_refusal(device, launch, reason.text);
}

static const struct capture *capture_of(struct device *device, uint64_t id, void *stream) {
    struct launches *launches = device->launches;
    for (uint32_t i = 0; i < launches->capture_count && i < CAPTURES; ++i) {
        if (launches->captures[i].id == id && launches->captures[i].stream == stream)
            return &launches->captures[i];
    }
    struct capture *capture = &launches->captures[launches->capture_count++ % CAPTURES];
    *capture = (struct capture){id, stream, claim_branches(device, 1), claim_graph_tag(device)};
    return capture;
}

/* ---- Launching. ---- */

static void lock(struct device *device) {
    pthread_mutex_lock(&device->launches->lock);
}
static void unlock(struct device *device) {
    pthread_mutex_unlock(&device->launches->lock);
}

struct kernel launches_learn(struct device *device, void *handle, const char *name) {
    lock(device);
    const struct kernel *found = kernels_find(&device->launches->kernels, device, handle, name);
    const struct kernel kernel = found != NULL ? *found : (struct kernel){0};
    unlock(device);
    return kernel;
}

bool launches_serve_graphs(struct device *device) {
    lock(device);
    const bool any = device->launches->branch_count != 0 || device->launches->graph_tag_count != 0;
    unlock(device);
    return any;
}

uint32_t launches_claim_branches(struct device *device, uint32_t count) {
    lock(device);
    const uint32_t first = claim_branches(device, count);
    unlock(device);
    return first;
}

uint32_t launches_claim_graph_tag(struct device *device) {
    lock(device);
    const uint32_t tag = claim_graph_tag(device);
    unlock(device);
    return tag;
}

uint32_t launches_add_to_heap(struct device *device, const void *bytes, size_t size) {
    lock(device);
    const uint32_t offset = store_heap_add(&device->store, bytes, size);
    unlock(device);
    return offset;
}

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

static CUresult queue_writes(const struct device *device, struct pending *pending) {
    struct journal_writes writes = pending->writes;
    CUstream stream = pending->call->stream;
    pending->writes.count = 0;
    if ((pending->launch.flags & RING_LAUNCH_CAPTURED) != 0 && writes.count > 0)
        return driver.launch(device->write_kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&writes}, NULL);
    return driver_queue_writes(stream, writes.of, writes.count);
}

static int make_launch(struct device *device, struct pending *pending) {
    const int status = pending->call->launch(pending->call->context);
    if (status != 0) {
        lock(device);
        refuse(device, &pending->launch, pending->kernel.function, status);
        unlock(device);
    }
    return status;
}

/* A write between two dependent launches would make the second wait, so a chain has none. The kernel that leads it is
 * known only afterwards, and goes without from its next launch on. */
static void note_chain(struct device *device, struct track *track, struct pending *pending, bool dependent) {
    struct kernel *leader = dependent ? kernels_known(&device->launches->kernels, track->last_handle) : NULL;
    if (leader != NULL)
        leader->leads_chain = true;
    if (dependent || pending->kernel.leads_chain)
        pending->launch.flags |= RING_LAUNCH_CHAINED;
    track->last_handle = pending->kernel.handle;
}

/* The writes fill a stream's queue three times as fast as the launches alone, and driver 580 crashes if a kernel faults
 * while cuGraphLaunch waits for room in it. So a graph launch does its waiting here. */
static void wait_for_room(struct device *device, uint32_t index, bool is_graph) {
    struct track *track = &device->launches->tracks[index];
    uint64_t *oldest = &track->recent[track->entered++ % QUEUE_LAUNCHES];
    while (is_graph && !device->dead && finished_on(device, index) < *oldest) {
        clock_sleep_ns(50 * NS_PER_US);
        verdict_check(device);
    }
    *oldest = track->written;
}

static int run_on_track(struct device *device, struct pending *pending, bool dependent,
                        const struct graph_launch *graph) {
    struct ring_launch *launch = &pending->launch;
    const uint32_t index = launch->track;
    struct track *track = &device->launches->tracks[index];
    wait_for_room(device, index, graph != NULL);
    lock(device);
    note_chain(device, track, pending, dependent);
    const bool chained = (launch->flags & RING_LAUNCH_CHAINED) != 0;
    if (pending->kernel.has_statements && !chained && track->tag == NO_TAG)
        track->tag = claim_tag(device);
    launch->previous = ring_track(device, index)->newest;
    enter(device, launch);
    unlock(device);

    const bool ends_chain = !dependent && launch->previous > track->written;
    if (ends_chain)
        add_write(pending, write_finished(device, index, launch->previous));
    const bool tagged = pending->kernel.has_statements && !chained && track->tag != NO_TAG;
    if (tagged && track->tag_high != launch->number >> 32)
        add_write(pending,
                  launches_set_tag_high(device, track->tag, track->tag_high = (uint32_t)(launch->number >> 32)));
    if (tagged)
        add_write(pending, launches_set_tag(device, track->tag, &launch->kernel, (uint32_t)launch->number));
    if (graph != NULL)
        driver_queue_writes(pending->call->stream, graph->ahead, graph->ahead_count);
    /* A write that the driver refused must never be waited for. */
    if (queue_writes(device, pending) == CUDA_SUCCESS && ends_chain)
        track->written = launch->previous;

    const int status = make_launch(device, pending);
    if (tagged)
        add_write(pending, launches_clear_tag(device, track->tag));
    if (status == 0)
        __atomic_store_n(&ring_track(device, index)->newest, launch->number, __ATOMIC_RELAXED);
    if (status == 0 && !chained)
        add_write(pending, write_finished(device, index, launch->number));
    if (queue_writes(device, pending) == CUDA_SUCCESS && status == 0 && !chained)
        track->written = launch->number;
    return status;
}

static int run_in_stream(struct device *device, struct pending *pending, bool dependent,
                         const struct graph_launch *graph) {
    unsigned long long stream = 0;
    const bool known = driver.stream_id(pending->call->stream, &stream) == CUDA_SUCCESS;
    pending->launch.stream = stream;
    lock(device);
    const uint32_t index = known ? claim_track(device, stream) : RING_TRACKS;
    if (index == RING_TRACKS) {
        pending->launch.flags |= RING_LAUNCH_UNTRACKED;
        enter(device, &pending->launch);
    }
    unlock(device);
    if (index == RING_TRACKS)
        return make_launch(device, pending);

    struct track *track = &device->launches->tracks[index];
    pending->launch.track = index;
    pthread_mutex_lock(&track->lock);
    const int status = run_on_track(device, pending, dependent, graph);
    pthread_mutex_unlock(&track->lock);
    --track->users;
    return status;
}

/* The graph's replays can't be seen from here, so its own writes say when this launch is running. */
static int run_in_capture(struct device *device, struct pending *pending, uint64_t capture_id) {
    lock(device);
    pending->launch.flags |= RING_LAUNCH_CAPTURED;
    enter(device, &pending->launch);
    const struct capture capture = *capture_of(device, capture_id, pending->call->stream);
    const struct ring_node node = {.kernel = pending->launch.kernel, .launch = pending->launch.number};
    const uint32_t offset = capture.branch != NO_BRANCH ? store_heap_add(&device->store, &node, sizeof node) : 0;
    unlock(device);

    const bool tagged = offset != 0 && capture.tag != NO_TAG;
    if (offset != 0)
        add_write(pending, launches_write_branch(device, capture.branch, RING_BRANCH_RUNNING | offset));
    if (tagged) {
        add_write(pending, launches_set_tag_high(device, capture.tag, RING_TAG_NODE));
        add_write(pending, launches_set_tag(device, capture.tag, &node.kernel, offset));
    }
    queue_writes(device, pending);
    const int status = make_launch(device, pending);
    if (tagged)
        add_write(pending, launches_clear_tag(device, capture.tag));
    if (offset != 0)
        add_write(pending, launches_write_branch(device, capture.branch, 0));
    queue_writes(device, pending);
    return status;
}

static int run(struct device *device, struct pending *pending, bool dependent, const struct graph_launch *graph) {
    /* A loop that checks nothing would lap the journal, and push out the launch that died. */
    if (device->dead && device->launches->late_count++ >= RING_LATE_LAUNCHES)
        return pending->call->launch(pending->call->context);
    CUstreamCaptureStatus capture;
    cuuint64_t id = 0;
    const CUresult result = driver.capture_info(pending->call->stream, &capture, &id, NULL, NULL, NULL);
    if (result == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return run_in_stream(device, pending, dependent, graph);
    /* The preloaded library leaves a capture as it is, and looks at the graph when it is instantiated. */
    if (result == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_ACTIVE && !flavour_preloaded)
        return run_in_capture(device, pending, id);
    verdict_store(device, result);
    if (!driver_error_is_sticky(result))
        return pending->call->launch(pending->call->context);
    return run_in_stream(device, pending, dependent, graph);
}

int launches_run_kernel(struct device *device, const struct devlog_launch_call *call, bool dependent) {
    struct pending pending = {.call = call, .kernel = launches_learn(device, call->function, call->name)};
    struct ring_kernel *kernel = &pending.launch.kernel;
    kernel->name = pending.kernel.name;
    kernel->shared_bytes = call->shared_bytes < UINT32_MAX ? (uint32_t)call->shared_bytes : UINT32_MAX;
    memcpy(kernel->grid, call->grid, sizeof kernel->grid);
    memcpy(kernel->block, call->block, sizeof kernel->block);
    return run(device, &pending, dependent, NULL);
}

int launches_run_graph(struct device *device, const struct devlog_launch_call *call, const struct graph_launch *graph) {
    struct pending pending = {
        .call = call, .launch = {.flags = RING_LAUNCH_GRAPH, .detail = graph->description, .replay = graph->replay}};
    return run(device, &pending, false, graph);
}

bool launches_in_flight(const struct device *device) {
    for (uint32_t i = 0; i < device->launches->track_count; ++i) {
        if (device->launches->tracks[i].written > finished_on(device, i))
            return true;
    }
    return false;
}

bool launches_note_finished(struct device *device, int64_t wall_ns) {
    bool any = false;
    for (uint32_t i = 0; i < device->launches->track_count; ++i) {
        struct track *track = &device->launches->tracks[i];
        const uint64_t finished = finished_on(device, i);
        for (uint64_t number = finished; number > track->noted;) {
            struct ring_launch *slot = slot_of(device, number);
            const uint64_t previous = slot->previous;
            if (__atomic_load_n(&slot->number, __ATOMIC_ACQUIRE) != number || previous >= number)
                break;
            __atomic_store_n(&slot->finished_ns, wall_ns, __ATOMIC_RELAXED);
            number = previous;
        }
        any |= finished != track->noted;
        track->noted = finished;
    }
    return any;
}
