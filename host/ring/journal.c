/* Works out from a ring's journal which launches have finished, which are running, and which are queued. */
#include "ring/journal.h"

#include "base/clock.h"
#include "ring/area.h"
#include "ring/journal_slots.h"

#include <stdlib.h>
#include <string.h>

/* The watcher asks about an unfinished launch every 5 ms, so an answer this recent is its last. */
#define RECENT_NS (25 * NS_PER_MS)

/* What a pass from old to new knows of each track's latest unfinished launch. With it, a chain of format 1 is followed
 * once, and not again for each of its launches. */
struct pass {
    const struct ring *ring;
    struct {
        uint64_t number;
        bool lets_next_run;
    } latest[RING_TRACKS];
};

static bool has_flag(const struct ring_launch *slot, uint32_t flags) {
    return (slot->flags & flags) != 0;
}

/* Whether all that a launch waits for on its stream has finished, or may have without a checkpoint to show it. */
static bool is_first(const struct ring *ring, const struct ring_launch *slot, const struct pass *pass) {
    const uint64_t finished = journal_finished_on(ring, slot->track);
    if (has_flag(slot, RING_LAUNCH_DEPENDENT))
        return slot->number - finished <= slot->chain_span || slot->previous <= finished;
    if (slot->previous <= finished || journal_streams(ring) != NULL)
        return slot->previous <= finished;
    if (pass != NULL && slot->previous == pass->latest[slot->track].number)
        return pass->latest[slot->track].lets_next_run;
    for (struct ring_launch at = *slot, before; at.previous > finished; at = before) {
        if (at.previous >= at.number)
            return false;
        if (!journal_read_slot(ring, at.previous, &before))
            return has_flag(&at, RING_LAUNCH_CHAINED); /* The chain may be longer than the journal. */
        if (!has_flag(&before, RING_LAUNCH_CHAINED))
            return false;
    }
    return true;
}

/* `pass` may be NULL. */
static enum launch_state state_of(const struct ring *ring, const struct ring_launch *slot, struct pass *pass) {
    if (has_flag(slot, RING_LAUNCH_REFUSED))
        return LAUNCH_REFUSED;
    if (has_flag(slot, RING_LAUNCH_CAPTURED))
        return LAUNCH_CAPTURED;
    if (has_flag(slot, RING_LAUNCH_UNTRACKED))
        return LAUNCH_UNTRACKED;
    if (slot->number <= journal_finished_on(ring, slot->track))
        return LAUNCH_FINISHED;
    const bool first = is_first(ring, slot, pass);
    if (pass != NULL && slot->track < RING_TRACKS) {
        pass->latest[slot->track].number = slot->number;
        pass->latest[slot->track].lets_next_run = first && has_flag(slot, RING_LAUNCH_CHAINED);
    }
    return first ? LAUNCH_RUNNING : LAUNCH_QUEUED;
}

static void describe_kernel(const struct ring *ring, const struct ring_kernel *kernel, struct launch *launch) {
    launch->name = ring_heap_text(ring, kernel->name);
    memcpy(launch->grid, kernel->grid, sizeof launch->grid);
    memcpy(launch->block, kernel->block, sizeof launch->block);
    launch->shared_bytes = kernel->shared_bytes;
}

/* Times come from the ring, so they are kept within a range where sums of them can't overflow. */
static int64_t sane_time(int64_t ns) {
    return ns > 0 && ns < INT64_C(1) << 62 ? ns : 0;
}

/* Adds what only a track of format 2 knows of a running launch. */
static void describe_running(const struct ring *ring, const struct ring_launch *slot, struct launch *launch) {
    const struct ring_streams *streams = journal_streams(ring);
    if (streams == NULL)
        return;
    struct ring_stream stream;
    ring_copy_shared(&stream, &streams->streams[slot->track], sizeof stream);
    if (stream.grid >> 32 == (uint32_t)slot->number)
        launch->grid_id = (uint32_t)stream.grid;
    const struct ring_state *state = &ring->header->state;
    const int64_t error_ns = sane_time(__atomic_load_n(&state->error_ns, __ATOMIC_RELAXED));
    const int64_t end_ns = error_ns != 0 ? error_ns : sane_time(__atomic_load_n(&state->alive_ns, __ATOMIC_RELAXED));
    launch->may_have_finished =
        slot->number >= stream.track.newest && end_ns - sane_time(stream.seen_running_ns) > RECENT_NS;
}

static void describe(const struct ring *ring, const struct ring_launch *slot, enum launch_state state,
                     struct launch *launch) {
    const bool is_graph = has_flag(slot, RING_LAUNCH_GRAPH);
    *launch = (struct launch){.number = slot->number,
                              .previous = slot->previous,
                              .state = state,
                              .stream = slot->stream,
                              .queued_ns = sane_time(slot->queued_ns),
                              .finished_ns = sane_time(slot->finished_ns),
                              .is_graph = is_graph,
                              .is_light = has_flag(slot, RING_LAUNCH_LIGHT),
                              .chained = has_flag(slot, RING_LAUNCH_CHAINED | RING_LAUNCH_DEPENDENT),
                              .graph = journal_graph_number(ring, slot),
                              .replay = is_graph ? slot->replay : 0,
                              .node_count = journal_graph_size(ring, slot).node_count,
                              .position = journal_nodes_position(ring, slot),
                              .origin = has_flag(slot, RING_LAUNCH_HAS_ORIGIN) ? slot->position : 0,
                              .reason = ""};
    describe_kernel(ring, &slot->kernel, launch);
    if (state == LAUNCH_REFUSED) {
        launch->reason = ring_heap_text(ring, slot->detail);
        launch->refusals = 1;
    }
    if (state == LAUNCH_RUNNING)
        describe_running(ring, slot, launch);
    if (state == LAUNCH_RUNNING || state == LAUNCH_FINISHED) {
        struct ring_launch before;
        const int64_t free_ns = journal_read_slot(ring, slot->previous, &before) ? sane_time(before.finished_ns) : 0;
        launch->started_ns = free_ns > launch->queued_ns ? free_ns : launch->queued_ns;
    }
}

bool journal_get(const struct ring *ring, uint64_t number, struct launch *launch) {
    struct ring_launch slot;
    if (!journal_read_slot(ring, number, &slot))
        return false;
    describe(ring, &slot, state_of(ring, &slot, NULL), launch);
    return true;
}

static void describe_node(const struct ring *ring, const struct ring_node *stored, uint32_t number,
                          struct launch *node) {
    describe_kernel(ring, &stored->kernel, node);
    node->node = number;
    node->node_origin = node->position != 0 && stored->origin != 0 ? node->position + stored->origin : 0;
}

bool journal_get_node(const struct ring *ring, const struct launch *launch, uint32_t number, struct launch *node) {
    struct ring_nodes size;
    struct ring_node stored;
    if (launch->position == 0 || !ring_area_read(ring, launch->position, &size, sizeof size) || number == 0 ||
        number > size.node_count || size.node_count > RING_MAX_NODES ||
        !ring_area_read(ring, launch->position + sizeof size + (number - 1) * sizeof stored, &stored, sizeof stored))
        return false;
    *node = *launch;
    node->node_count = size.node_count;
    describe_node(ring, &stored, number, node);
    return true;
}

struct visit {
    struct pass pass;
    void (*each)(const struct launch *launch, void *user);
    void *user;
};

static void visit_slot(const struct ring_launch *slot, void *user) {
    struct visit *visit = user;
    struct launch launch;
    describe(visit->pass.ring, slot, state_of(visit->pass.ring, slot, &visit->pass), &launch);
    visit->each(&launch, visit->user);
}

void journal_visit(const struct ring *ring, void (*each)(const struct launch *launch, void *user), void *user) {
    journal_visit_slots(ring, visit_slot, &(struct visit){.pass.ring = ring, .each = each, .user = user});
}

struct list {
    struct pass pass;
    struct launch *launches;
    size_t most;
    size_t count;
    bool named[RING_STREAMS]; /* Whether each track's first unfinished launch has been listed. */
};

static void list_add(struct list *list, const struct launch *launch) {
    if (list->count < list->most)
        list->launches[list->count] = *launch;
    ++list->count;
}

static uint32_t branch_word(const struct ring *ring, uint32_t branch) {
    const uint32_t *words = (const void *)ring_table(ring, ring->geometry.branches_offset);
    return branch < ring->geometry.branch_count ? __atomic_load_n(&words[branch], __ATOMIC_ACQUIRE) : 0;
}

/* Nodes are in topological order, so one pass can carry forward which of them may be over. */
static void add_running_nodes(const struct ring_launch *slot, const struct launch *whole, struct list *list) {
    const struct ring *ring = list->pass.ring;
    const struct ring_nodes size = journal_graph_size(ring, slot);
    struct ring_node *nodes = journal_graph_nodes(ring, slot, size.node_count);
    bool *may_be_over = nodes != NULL ? calloc((size_t)size.node_count + 1, sizeof *may_be_over) : NULL;
    for (uint32_t number = 1; may_be_over != NULL && number <= size.node_count; ++number) {
        const struct ring_node *node = &nodes[number - 1];
        may_be_over[0] = true;
        may_be_over[number] = branch_word(ring, size.first_branch + node->branch) >= number;
        if (may_be_over[number] || node->previous >= number || node->after >= number || !may_be_over[node->previous] ||
            !may_be_over[node->after])
            continue;
        may_be_over[number] = (node->flags & RING_NODE_UNMARKED) != 0;
        struct launch part = *whole;
        describe_node(ring, node, number, &part);
        list_add(list, &part);
    }
    free(may_be_over);
    free(nodes);
}

static void add_if_running(const struct ring_launch *slot, void *user) {
    struct list *list = user;
    const struct ring *ring = list->pass.ring;
    if (state_of(ring, slot, &list->pass) != LAUNCH_RUNNING)
        return;
    list->named[slot->track] |= slot->previous <= journal_finished_on(ring, slot->track);
    struct launch whole;
    describe(ring, slot, LAUNCH_RUNNING, &whole);
    const size_t before = list->count;
    add_running_nodes(slot, &whole, list);
    if (list->count == before)
        list_add(list, &whole);
}

static void add_captured(struct list *list, uint64_t number, const struct ring_kernel *kernel) {
    struct launch launch = {.number = number, .state = LAUNCH_RUNNING, .captured = true, .reason = ""};
    describe_kernel(list->pass.ring, kernel, &launch);
    list_add(list, &launch);
}

static void add_all_captured(const struct ring *ring, struct list *list) {
    const struct ring_streams *streams = journal_streams(ring);
    for (uint32_t i = 0; streams != NULL && i < RING_CAPTURED_SLOTS; ++i) {
        struct ring_captured captured;
        ring_copy_shared(&captured, &streams->captured[i], sizeof captured);
        if (captured.launch != 0 && captured.launch <= journal_newest(ring))
            add_captured(list, captured.launch, &captured.kernel);
    }
    for (uint32_t branch = 0; streams == NULL && branch < ring->geometry.branch_count; ++branch) {
        const uint32_t word = branch_word(ring, branch);
        const struct ring_node *node = (word & RING_BRANCH_RUNNING) != 0
                                           ? ring_heap_object(ring, word & ~RING_BRANCH_RUNNING, sizeof *node)
                                           : NULL;
        if (node != NULL)
            add_captured(list, node->launch, &node->kernel);
    }
}

size_t journal_running(const struct ring *ring, struct launch *launches, size_t most) {
    struct list list = {.pass.ring = ring, .launches = launches, .most = most};
    journal_visit_slots(ring, add_if_running, &list);
    for (uint32_t track = 0, count = journal_track_count(ring); track < count; ++track) {
        const uint64_t newest = __atomic_load_n(&journal_track(ring, track)->newest, __ATOMIC_RELAXED);
        const uint64_t finished = journal_finished_on(ring, track);
        if (!list.named[track] && newest > finished && finished + 1 < journal_oldest(ring))
            list_add(&list, &(struct launch){.state = LAUNCH_RUNNING, .name = "", .reason = ""});
    }
    add_all_captured(ring, &list);
    return list.count;
}

size_t journal_refusals(const struct ring *ring, struct launch launches[RING_REFUSALS]) {
    size_t count = 0;
    for (uint32_t i = 0; i < ring->header->state.refusal_count && i < RING_REFUSALS; ++i) {
        const struct ring_refusal *refusal = &ring->header->refusals[i];
        if (!has_flag(&refusal->first, RING_LAUNCH_REFUSED))
            continue;
        describe(ring, &refusal->first, LAUNCH_REFUSED, &launches[count]);
        launches[count++].refusals = refusal->count;
    }
    return count;
}
