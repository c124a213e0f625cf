/* Keeps the journal's tables in a ring. */
#include "journal/launches.h"

#include "base/clock.h"
#include "base/notice.h"
#include "journal/refusal.h"
#include "journal/writes.h"

#include <inttypes.h>
#include <stdlib.h>

#define GRAPH_TAGS 32U /* A statement looks at every tag in use, and a graph never gives its own back. */
#define CAPTURES 16U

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

bool launches_attach(struct context *context, struct problem *problem) {
    struct launches *launches = calloc(1, sizeof *launches);
    if (launches == NULL)
        return problem_set(problem, "there is no memory to start logging");
    context->launches = launches;
    pthread_mutex_init(&launches->lock, NULL);
    for (uint32_t i = 0; i < RING_TRACKS; ++i)
        launches->tracks[i] = (struct track){.lock = PTHREAD_MUTEX_INITIALIZER, .index = i, .tag = NO_TAG};
    return true;
}

static struct ring_track *ring_track(const struct context *context, uint32_t index) {
    return &context->store.ring->header->tracks[index];
}

uint64_t launches_finished_on(const struct context *context, uint32_t index) {
    return __atomic_load_n(&ring_track(context, index)->finished, __ATOMIC_ACQUIRE);
}

static struct ring_launch *slot_of(const struct context *context, uint64_t number) {
    const struct ring *ring = context->store.ring;
    return (struct ring_launch *)(void *)ring_table(ring, ring->geometry.journal_offset) +
           number % ring->geometry.journal_slots;
}

/* ---- These are called with the journal's lock held. ---- */

static uint32_t claim_tag(struct context *context) {
    struct launches *launches = context->launches;
    const uint32_t used = 1;
    const uint64_t address = writes_tag_address(context, launches->tag_count) + offsetof(struct devlog_tag, used);
    return launches->tag_count < DEVLOG_TAG_SLOTS && context_write(context, address, &used, sizeof used)
               ? launches->tag_count++
               : NO_TAG;
}

static uint32_t claim_graph_tag(struct context *context) {
    return context->launches->graph_tag_count < GRAPH_TAGS ? (++context->launches->graph_tag_count, claim_tag(context))
                                                           : NO_TAG;
}

static uint32_t claim_branches(struct context *context, uint32_t count) {
    struct launches *launches = context->launches;
    if (context->write_kernel == NULL || count > context->store.ring->geometry.branch_count - launches->branch_count)
        return NO_BRANCH;
    launches->branch_count += count;
    return launches->branch_count - count;
}

/* The stream's own track, or else an idle one, which keeps the tags in use few. RING_TRACKS if all are busy. */
static uint32_t claim_track(struct context *context, uint64_t stream) {
    struct launches *launches = context->launches;
    const uint32_t count = launches->track_count;
    uint32_t index = 0;
    while (index < count && launches->tracks[index].stream != stream)
        ++index;
    for (uint32_t i = 0; index == count && i < count; ++i) {
        if (launches->tracks[i].users == 0 && launches_finished_on(context, i) >= ring_track(context, i)->newest)
            index = i;
    }
    if (index == RING_TRACKS)
        return index;
    launches->track_count = index == count ? count + 1 : count;
    launches->tracks[index].stream = stream;
    ++launches->tracks[index].users;
    return index;
}

static void enter(struct context *context, struct ring_launch *launch) {
    const uint64_t number = ++context->launches->count;
    struct ring_launch *slot = slot_of(context, number);
    /* ORDER(slot): a reader takes a slot only if its number is the same before and after the copy. */
    __atomic_store_n(&slot->number, 0, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    launch->queued_ns = clock_wall_ns();
    *slot = *launch;
    launch->number = number;
    __atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
    __atomic_store_n(&context_state(context)->launch_count, number, __ATOMIC_RELEASE);
}

static void keep_refusal(struct context *context, const struct ring_launch *launch, const char *reason) {
    struct ring_header *header = context->store.ring->header;
    for (uint32_t i = 0; i < RING_REFUSALS; ++i) {
        struct ring_refusal *kept = &header->refusals[i];
        if (i == header->state.refusal_count) {
            *kept = (struct ring_refusal){*launch, 1};
            __atomic_store_n(&header->state.refusal_count, i + 1, __ATOMIC_RELEASE);
            notice("launch %" PRIu64 ", %.200s, never ran: %s", launch->number,
                   (launch->flags & RING_LAUNCH_GRAPH) != 0 ? "a graph"
                                                            : ring_heap_text(context->store.ring, launch->kernel.name),
                   reason);
            return;
        }
        if (kept->first.kernel.name == launch->kernel.name && kept->first.detail == launch->detail) {
            ++kept->count;
            return;
        }
    }
}

static void refuse(struct context *context, struct ring_launch *launch, CUfunction function, int status) {
    /* With a sticky error the launch is not at fault: it is only the first to hear of an earlier one. */
    struct problem reason = {"the context had already failed"};
    if (!context->dead)
        refusal_explain(context, function, &launch->kernel, status, &reason);
    launch->flags |= RING_LAUNCH_REFUSED;
    launch->detail = kernels_add_text(&context->launches->kernels, context, reason.text);
    struct ring_launch *slot = slot_of(context, launch->number);
    if (slot->number == launch->number) {
        slot->detail = launch->detail;
        __atomic_store_n(&slot->flags, launch->flags, __ATOMIC_RELEASE);
    }
    if (!context->dead)
        keep_refusal(context, launch, reason.text);
}

static const struct capture *capture_of(struct context *context, uint64_t id, void *stream) {
    struct launches *launches = context->launches;
    for (uint32_t i = 0; i < launches->capture_count && i < CAPTURES; ++i) {
        if (launches->captures[i].id == id && launches->captures[i].stream == stream)
            return &launches->captures[i];
    }
    struct capture *capture = &launches->captures[launches->capture_count++ % CAPTURES];
    *capture = (struct capture){id, stream, claim_branches(context, 1), claim_graph_tag(context)};
    return capture;
}

/* A write between two dependent launches would make the second wait, so a chain has none. The kernel that leads it is
 * known only afterwards, and goes without from its next launch on. */
static void note_chain(struct context *context, struct track *track, struct ring_launch *launch,
                       const struct kernel *kernel, bool dependent) {
    struct kernel *leader = dependent ? kernels_known(&context->launches->kernels, track->last_handle) : NULL;
    if (leader != NULL)
        leader->leads_chain = true;
    if (dependent || kernel->leads_chain)
        launch->flags |= RING_LAUNCH_CHAINED;
    track->last_handle = kernel->handle;
}

/* ---- These take the lock. ---- */

static void lock(struct context *context) {
    pthread_mutex_lock(&context->launches->lock);
}
static void unlock(struct context *context) {
    pthread_mutex_unlock(&context->launches->lock);
}

struct kernel launches_learn(struct context *context, void *handle, const char *name) {
    kernels_prepare();
    lock(context);
    const struct kernel *found = kernels_find(&context->launches->kernels, context, handle, name);
    const struct kernel kernel = found != NULL ? *found : (struct kernel){0};
    unlock(context);
    return kernel;
}

bool launches_serve_graphs(struct context *context) {
    lock(context);
    const bool any = context->launches->branch_count != 0 || context->launches->graph_tag_count != 0;
    unlock(context);
    return any;
}

uint32_t launches_claim_branches(struct context *context, uint32_t count) {
    lock(context);
    const uint32_t first = claim_branches(context, count);
    unlock(context);
    return first;
}

uint32_t launches_claim_graph_tag(struct context *context) {
    lock(context);
    const uint32_t tag = claim_graph_tag(context);
    unlock(context);
    return tag;
}

uint32_t launches_add_to_heap(struct context *context, const void *bytes, size_t size) {
    lock(context);
    const uint32_t offset = store_heap_add(&context->store, bytes, size);
    unlock(context);
    return offset;
}

struct track *launches_take_track(struct context *context, struct ring_launch *launch, bool known) {
    lock(context);
    const uint32_t index = known ? claim_track(context, launch->stream) : RING_TRACKS;
    if (index == RING_TRACKS) {
        launch->flags |= RING_LAUNCH_UNTRACKED;
        enter(context, launch);
    }
    unlock(context);
    return index < RING_TRACKS ? &context->launches->tracks[index] : NULL;
}

void launches_enter_on_track(struct context *context, struct track *track, struct ring_launch *launch,
                             const struct kernel *kernel, bool dependent) {
    lock(context);
    note_chain(context, track, launch, kernel, dependent);
    if (kernel->has_statements && (launch->flags & RING_LAUNCH_CHAINED) == 0 && track->tag == NO_TAG)
        track->tag = claim_tag(context);
    launch->track = track->index;
    launch->previous = ring_track(context, track->index)->newest;
    enter(context, launch);
    unlock(context);
}

uint32_t launches_enter_captured(struct context *context, struct ring_launch *launch, uint64_t capture_id, void *stream,
                                 struct capture *capture) {
    lock(context);
    launch->flags |= RING_LAUNCH_CAPTURED;
    enter(context, launch);
    *capture = *capture_of(context, capture_id, stream);
    const struct ring_node node = {.kernel = launch->kernel, .launch = launch->number};
    const uint32_t offset = capture->branch != NO_BRANCH ? store_heap_add(&context->store, &node, sizeof node) : 0;
    unlock(context);
    return offset;
}

void launches_refuse(struct context *context, struct ring_launch *launch, CUfunction function, int status) {
    lock(context);
    refuse(context, launch, function, status);
    unlock(context);
}

/* ---- These need no lock. ---- */

void launches_accept(struct context *context, const struct ring_launch *launch) {
    __atomic_store_n(&ring_track(context, launch->track)->newest, launch->number, __ATOMIC_RELAXED);
}

/* A loop that checks nothing would lap the journal, and push out the launch that died. */
bool launches_is_too_late(struct context *context) {
    return context->dead && context->launches->late_count++ >= RING_LATE_LAUNCHES;
}

int64_t launches_poll(struct context *context) {
    (void)context;
    return 40 * NS_PER_MS;
}

bool launches_in_flight(const struct context *context) {
    for (uint32_t i = 0; i < context->launches->track_count; ++i) {
        if (context->launches->tracks[i].written > launches_finished_on(context, i))
            return true;
    }
    return false;
}

bool launches_note_finished(struct context *context, int64_t wall_ns) {
    bool any = false;
    for (uint32_t i = 0; i < context->launches->track_count; ++i) {
        struct track *track = &context->launches->tracks[i];
        const uint64_t finished = launches_finished_on(context, i);
        for (uint64_t number = finished; number > track->noted;) {
            struct ring_launch *slot = slot_of(context, number);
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
