/* Finds a journal's slots, tracks and graphs in a ring of either format. */
#include "ring/journal_slots.h"

#include "ring/area.h"
#include "ring/sections.h"

#include <stdlib.h>
#include <string.h>

struct ring_streams *journal_streams(const struct ring *ring) {
    size_t bytes;
    struct ring_streams *streams = ring_section(ring, RING_SECTION_TRACKS, &bytes);
    return bytes >= sizeof *streams ? streams : NULL;
}

uint64_t journal_newest(const struct ring *ring) {
    return __atomic_load_n(&ring->header->state.launch_count, __ATOMIC_ACQUIRE) % (UINT64_C(1) << 62);
}

uint64_t journal_oldest(const struct ring *ring) {
    const uint64_t newest = journal_newest(ring);
    return newest > ring->geometry.journal_slots ? newest - ring->geometry.journal_slots + 1 : 1;
}

static uint64_t number_in(const struct ring_launch *slot) {
    return __atomic_load_n(&slot->number, __ATOMIC_ACQUIRE);
}

/* ORDER(slot): the copy is whole only if the slot's number is the same before and after it. */
static bool copy_slot(const struct ring *ring, const struct ring_launch *from, uint64_t number,
                      struct ring_launch *slot) {
    if (number_in(from) != number)
        return false;
    ring_copy_shared(slot, from, sizeof *slot);
    return slot->number == number && number_in(from) == number && slot->track < journal_track_count(ring);
}

bool journal_read_slot(const struct ring *ring, uint64_t number, struct ring_launch *slot) {
    if (number == 0 || ring->geometry.journal_slots == 0)
        return false;
    const struct ring_launch *slots = (const void *)ring_table(ring, ring->geometry.journal_offset);
    if (copy_slot(ring, &slots[number % ring->geometry.journal_slots], number, slot))
        return true;
    const struct ring_streams *streams = journal_streams(ring);
    for (uint32_t attempt = 0; streams != NULL && attempt < RING_HELD_TRIES; ++attempt) {
        if (copy_slot(ring, &streams->held[ring_held_slot(number, attempt)], number, slot))
            return true;
    }
    return false;
}

static int by_number(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a;
    const uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void journal_visit_slots(const struct ring *ring, void (*each)(const struct ring_launch *slot, void *user),
                         void *user) {
    const uint64_t oldest = journal_oldest(ring);
    const uint64_t newest = journal_newest(ring);
    const struct ring_streams *streams = oldest > 1 ? journal_streams(ring) : NULL;
    uint64_t held[RING_HELD_SLOTS];
    size_t count = 0;
    for (uint32_t i = 0; streams != NULL && i < RING_HELD_SLOTS; ++i) {
        held[count] = number_in(&streams->held[i]);
        count += held[count] != 0 && held[count] < oldest;
    }
    qsort(held, count, sizeof *held, by_number);

    struct ring_launch slot;
    for (size_t i = 0; i < count; ++i) {
        if ((i == 0 || held[i] != held[i - 1]) && journal_read_slot(ring, held[i], &slot))
            each(&slot, user);
    }
    for (uint64_t number = oldest; number <= newest; ++number) {
        if (journal_read_slot(ring, number, &slot))
            each(&slot, user);
    }
}

uint32_t journal_track_count(const struct ring *ring) {
    return journal_streams(ring) != NULL ? RING_STREAMS : RING_TRACKS;
}

const struct ring_track *journal_track(const struct ring *ring, uint32_t index) {
    const struct ring_streams *streams = journal_streams(ring);
    return streams != NULL ? &streams->streams[index % RING_STREAMS].track : &ring->header->tracks[index % RING_TRACKS];
}

uint64_t journal_finished_on(const struct ring *ring, uint32_t index) {
    const struct ring_streams *streams = journal_streams(ring);
    const uint64_t passed = __atomic_load_n(&journal_track(ring, index)->finished, __ATOMIC_ACQUIRE);
    const uint64_t seen =
        streams != NULL ? __atomic_load_n(&streams->streams[index % RING_STREAMS].seen_finished, __ATOMIC_ACQUIRE) : 0;
    return passed > seen ? passed : seen;
}

static bool has_only(const struct ring_launch *slot, uint32_t flags) {
    return (slot->flags & (RING_LAUNCH_GRAPH | RING_LAUNCH_NUMBERED_GRAPH | RING_LAUNCH_REFUSED)) == flags;
}

static bool is_numbered_graph(const struct ring_launch *slot) {
    return has_only(slot, RING_LAUNCH_GRAPH | RING_LAUNCH_NUMBERED_GRAPH);
}

/* A graph of format 1, or NULL unless it and all its nodes are in the heap. */
static const struct ring_graph *graph_in_heap(const struct ring *ring, const struct ring_launch *slot) {
    const struct ring_graph *graph =
        has_only(slot, RING_LAUNCH_GRAPH) ? ring_heap_object(ring, slot->detail, sizeof *graph) : NULL;
    return graph != NULL
               ? ring_heap_object(ring, slot->detail, sizeof *graph + graph->node_count * sizeof(struct ring_node))
               : NULL;
}

uint32_t journal_graph_number(const struct ring *ring, const struct ring_launch *slot) {
    const struct ring_graph *graph = graph_in_heap(ring, slot);
    return graph != NULL ? graph->number : is_numbered_graph(slot) ? slot->detail : 0;
}

uint64_t journal_nodes_position(const struct ring *ring, const struct ring_launch *slot) {
    uint64_t position = is_numbered_graph(slot) ? slot->position : 0;
    if (position == 0 || (slot->flags & RING_LAUNCH_HAS_ORIGIN) == 0)
        return position;
    return ring_area_read(ring, position + sizeof(struct ring_origin), &position, sizeof position) ? position : 0;
}

struct ring_nodes journal_graph_size(const struct ring *ring, const struct ring_launch *slot) {
    struct ring_nodes size;
    const uint64_t position = journal_nodes_position(ring, slot);
    if (position != 0 && ring_area_read(ring, position, &size, sizeof size) && size.node_count <= RING_MAX_NODES &&
        size.first_branch != RING_NO_BRANCHES)
        return size;
    const struct ring_graph *graph = graph_in_heap(ring, slot);
    return (struct ring_nodes){.node_count = graph != NULL ? graph->node_count : 0};
}

struct ring_node *journal_graph_nodes(const struct ring *ring, const struct ring_launch *slot, uint32_t count) {
    const size_t bytes = count * sizeof(struct ring_node);
    struct ring_node *nodes = count > 0 ? malloc(bytes) : NULL;
    const struct ring_graph *graph = graph_in_heap(ring, slot);
    if (nodes != NULL && graph != NULL && graph->node_count == count)
        return memcpy(nodes, graph + 1, bytes);
    const uint64_t position = journal_nodes_position(ring, slot);
    if (nodes != NULL && position != 0 && ring_area_read(ring, position + sizeof(struct ring_nodes), nodes, bytes))
        return nodes;
    free(nodes);
    return NULL;
}
