/* Reads a ring's journal of launches. */
#include "ring/journal.h"

#include <string.h>

static bool read_slot(const struct ring *ring, uint64_t number, struct ring_launch *slot) {
    if (number == 0 || ring->geometry.journal_slots == 0)
        return false;
    const struct ring_launch *slots = (const void *)ring_table(ring, ring->geometry.journal_offset);
    const struct ring_launch *from = &slots[number % ring->geometry.journal_slots];
    ring_copy_shared(slot, from, sizeof *slot);
    return slot->number == number && __atomic_load_n(&from->number, __ATOMIC_ACQUIRE) == number &&
           slot->track < RING_TRACKS;
}

static uint64_t newest_number(const struct ring *ring) {
    return __atomic_load_n(&ring->header->state.launch_count, __ATOMIC_ACQUIRE) % (UINT64_C(1) << 62);
}

static uint64_t oldest_number(const struct ring *ring) {
    const uint64_t newest = newest_number(ring);
    return newest > ring->geometry.journal_slots ? newest - ring->geometry.journal_slots + 1 : 1;
}

static uint64_t finished_on(const struct ring *ring, uint32_t track) {
    return __atomic_load_n(&ring->header->tracks[track].finished, __ATOMIC_ACQUIRE);
}

static uint32_t branch_word(const struct ring *ring, uint32_t branch) {
    const uint32_t *words = (const void *)ring_table(ring, ring->geometry.branches_offset);
    return branch < ring->geometry.branch_count ? __atomic_load_n(&words[branch], __ATOMIC_ACQUIRE) : 0;
}

/* What a pass from old to new knows of each stream's latest unfinished launch, so that it follows a chain only once. */
struct pass {
    struct {
        uint64_t number;
        bool may_have_finished;
    } latest[RING_TRACKS];
};

static bool is_chained(const struct ring_launch *slot) {
    return (slot->flags & RING_LAUNCH_CHAINED) != 0;
}

/* Whether everything before it on its stream has finished, or may have without a write to show it. */
static bool is_first(const struct ring *ring, const struct ring_launch *slot, const struct pass *pass) {
    const uint64_t finished = finished_on(ring, slot->track);
    if (pass != NULL && slot->previous > finished && slot->previous == pass->latest[slot->track].number)
        return pass->latest[slot->track].may_have_finished;
    for (struct ring_launch at = *slot, before; at.previous > finished; at = before) {
        if (at.previous >= at.number)
            return false;
        if (!read_slot(ring, at.previous, &before))
            return is_chained(&at); /* The chain may be longer than the journal. */
        if (!is_chained(&before))
            return false;
    }
    return true;
}

/* `pass` may be NULL. */
static enum launch_state state_of(const struct ring *ring, const struct ring_launch *slot, struct pass *pass) {
    if ((slot->flags & RING_LAUNCH_REFUSED) != 0)
        return LAUNCH_REFUSED;
    if ((slot->flags & RING_LAUNCH_CAPTURED) != 0)
        return LAUNCH_CAPTURED;
    if ((slot->flags & RING_LAUNCH_UNTRACKED) != 0)
        return LAUNCH_UNTRACKED;
    if (slot->number <= finished_on(ring, slot->track))
        return LAUNCH_FINISHED;
    const bool first = is_first(ring, slot, pass);
    if (pass != NULL) {
        pass->latest[slot->track].number = slot->number;
        pass->latest[slot->track].may_have_finished = first && is_chained(slot);
    }
    return first ? LAUNCH_RUNNING : LAUNCH_QUEUED;
}

static void describe_kernel(const struct ring *ring, const struct ring_kernel *kernel, struct launch *launch) {
    launch->name = ring_heap_text(ring, kernel->name);
    memcpy(launch->grid, kernel->grid, sizeof launch->grid);
    memcpy(launch->block, kernel->block, sizeof launch->block);
    launch->shared_bytes = kernel->shared_bytes;
}

static const struct ring_graph *graph_of(const struct ring *ring, const struct ring_launch *slot) {
    const bool is_graph = (slot->flags & (RING_LAUNCH_GRAPH | RING_LAUNCH_REFUSED)) == RING_LAUNCH_GRAPH;
    const struct ring_graph *graph = is_graph ? ring_heap_object(ring, slot->detail, sizeof *graph) : NULL;
    return graph != NULL
               ? ring_heap_object(ring, slot->detail, sizeof *graph + graph->node_count * sizeof(struct ring_node))
               : NULL;
}

/* Times come from the ring, so they are kept where sums of them can't overflow. */
static int64_t sane_time(int64_t ns) {
    return ns > 0 && ns < INT64_C(1) << 62 ? ns : 0;
}

static void describe(const struct ring *ring, const struct ring_launch *slot, enum launch_state state,
                     struct launch *launch) {
    *launch = (struct launch){.number = slot->number,
                              .previous = slot->previous,
                              .state = state,
                              .stream = slot->stream,
                              .queued_ns = sane_time(slot->queued_ns),
                              .finished_ns = sane_time(slot->finished_ns),
                              .is_graph = (slot->flags & RING_LAUNCH_GRAPH) != 0,
                              .chained = is_chained(slot),
                              .replay = slot->replay,
                              .reason = ""};
    describe_kernel(ring, &slot->kernel, launch);
    const struct ring_graph *graph = graph_of(ring, slot);
    if (graph != NULL) {
        launch->graph = graph->number;
        launch->node_count = graph->node_count;
    }
    if (launch->state == LAUNCH_REFUSED) {
        launch->reason = ring_heap_text(ring, slot->detail);
        launch->refusals = 1;
    }
    if (launch->state == LAUNCH_RUNNING || launch->state == LAUNCH_FINISHED) {
        struct ring_launch before;
        const int64_t free_ns = read_slot(ring, slot->previous, &before) ? sane_time(before.finished_ns) : 0;
        launch->started_ns = free_ns > launch->queued_ns ? free_ns : launch->queued_ns;
    }
}

bool journal_get(const struct ring *ring, uint64_t number, struct launch *launch) {
    struct ring_launch slot;
    if (!read_slot(ring, number, &slot))
        return false;
    describe(ring, &slot, state_of(ring, &slot, NULL), launch);
    return true;
}

void journal_visit(const struct ring *ring, void (*each)(const struct launch *launch, void *user), void *user) {
    struct pass pass = {0};
    for (uint64_t number = oldest_number(ring), newest = newest_number(ring); number <= newest; ++number) {
        struct ring_launch slot;
        struct launch launch;
        if (!read_slot(ring, number, &slot))
            continue;
        describe(ring, &slot, state_of(ring, &slot, &pass), &launch);
        each(&launch, user);
    }
}

struct list {
    struct launch *launches;
    size_t most;
    size_t count;
};

static void list_add(struct list *list, const struct launch *launch) {
    if (list->count < list->most)
        list->launches[list->count] = *launch;
    ++list->count;
}

static bool node_finished(const struct ring *ring, const struct ring_graph *graph, uint32_t number) {
    const struct ring_node *nodes = (const void *)(graph + 1);
    return number == 0 || (number <= graph->node_count && branch_word(ring, nodes[number - 1].branch) >= number);
}

static void add_running(const struct ring *ring, const struct ring_launch *slot, struct list *list) {
    struct launch whole;
    describe(ring, slot, LAUNCH_RUNNING, &whole);
    const struct ring_graph *graph = graph_of(ring, slot);
    const size_t before = list->count;
    for (uint32_t i = 0; graph != NULL && i < graph->node_count; ++i) {
        const struct ring_node *node = (const struct ring_node *)(const void *)(graph + 1) + i;
        if (node_finished(ring, graph, i + 1) || !node_finished(ring, graph, node->previous) ||
            !node_finished(ring, graph, node->after))
            continue;
        struct launch part = whole;
        describe_kernel(ring, &node->kernel, &part);
        part.node = i + 1;
        list_add(list, &part);
    }
    if (list->count == before)
        list_add(list, &whole);
}

static void add_captured(const struct ring *ring, struct list *list) {
    for (uint32_t branch = 0; branch < ring->geometry.branch_count; ++branch) {
        const uint32_t word = branch_word(ring, branch);
        const struct ring_node *node = (word & RING_BRANCH_RUNNING) != 0
                                           ? ring_heap_object(ring, word & ~RING_BRANCH_RUNNING, sizeof *node)
                                           : NULL;
        if (node == NULL)
            continue;
        struct launch launch = {.number = node->launch, .state = LAUNCH_RUNNING, .captured = true, .reason = ""};
        describe_kernel(ring, &node->kernel, &launch);
        list_add(list, &launch);
    }
}

size_t journal_running(const struct ring *ring, struct launch *launches, size_t most) {
    struct list list = {launches, most, 0};
    bool named[RING_TRACKS] = {false};
    struct pass pass = {0};
    for (uint64_t number = oldest_number(ring), newest = newest_number(ring); number <= newest; ++number) {
        struct ring_launch slot;
        if (!read_slot(ring, number, &slot) || state_of(ring, &slot, &pass) != LAUNCH_RUNNING)
            continue;
        named[slot.track] |= slot.previous <= finished_on(ring, slot.track);
        add_running(ring, &slot, &list);
    }
    for (uint32_t track = 0; track < RING_TRACKS; ++track) {
        const uint64_t finished = finished_on(ring, track);
        if (!named[track] && finished + 1 < oldest_number(ring) && ring->header->tracks[track].newest > finished)
            list_add(&list, &(struct launch){.state = LAUNCH_RUNNING, .name = "", .reason = ""});
    }
    add_captured(ring, &list);
    return list.count;
}

size_t journal_refusals(const struct ring *ring, struct launch launches[RING_REFUSALS]) {
    size_t count = 0;
    for (uint32_t i = 0; i < ring->header->state.refusal_count && i < RING_REFUSALS; ++i) {
        const struct ring_refusal *refusal = &ring->header->refusals[i];
        if ((refusal->first.flags & RING_LAUNCH_REFUSED) == 0)
            continue;
        describe(ring, &refusal->first, LAUNCH_REFUSED, &launches[count]);
        launches[count++].refusals = refusal->count;
    }
    return count;
}

static uint64_t find_replay(const struct ring *ring, uint32_t graph_number, uint32_t replay) {
    for (uint64_t number = newest_number(ring), oldest = oldest_number(ring); number >= oldest; --number) {
        struct ring_launch slot;
        const struct ring_graph *graph =
            read_slot(ring, number, &slot) && slot.replay == replay ? graph_of(ring, &slot) : NULL;
        if (graph != NULL && graph->number == graph_number)
            return number;
    }
    return 0;
}

void journal_resolve_tag(struct ring *ring, uint32_t low, uint32_t high, struct entry *entry) {
    const bool in_graph = (high & RING_TAG_NODE) != 0;
    entry->launch = in_graph ? 0 : (uint64_t)high << 32 | low;
    entry->graph = entry->node = entry->replay = 0;
    if (!in_graph)
        return;
    if (ring_heap_object(ring, low, sizeof(struct ring_node)) == NULL)
        ring_refresh(ring, RING_JOURNAL);
    const struct ring_node *node = ring_heap_object(ring, low, sizeof *node);
    if (node == NULL || node->graph == 0) {
        entry->launch = node != NULL ? node->launch : 0;
        return;
    }
    entry->graph = node->graph;
    entry->node = node->number;
    entry->replay = high & ~RING_TAG_NODE;
    if (ring->resolved.graph != entry->graph || ring->resolved.replay != entry->replay) {
        ring->resolved.graph = entry->graph;
        ring->resolved.replay = entry->replay;
        ring->resolved.launch = find_replay(ring, entry->graph, entry->replay);
        if (ring->resolved.launch == 0 && ring->fd >= 0) {
            ring_refresh(ring, RING_JOURNAL);
            ring->resolved.launch = find_replay(ring, entry->graph, entry->replay);
        }
    }
    entry->launch = ring->resolved.launch;
}
