/* Turns the tag in an entry into the launch, graph, node and replay that wrote it. */
#include "ring/journal.h"
#include "ring/journal_slots.h"

static uint64_t find_replay(const struct ring *ring, uint32_t graph, uint32_t replay) {
    for (uint64_t number = journal_newest(ring), oldest = journal_oldest(ring); number >= oldest; --number) {
        struct ring_launch slot;
        if (journal_read_slot(ring, number, &slot) && slot.replay == replay &&
            journal_graph_number(ring, &slot) == graph)
            return number;
    }
    return 0;
}

/* Entries of one replay come together, so the view remembers its last answer. */
static void resolve_replay(struct ring *ring, struct entry *entry) {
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

static void resolve_node_in_heap(struct ring *ring, uint32_t offset, uint32_t replay, struct entry *entry) {
    if (ring_heap_object(ring, offset, sizeof(struct ring_node)) == NULL)
        ring_refresh(ring, RING_JOURNAL);
    const struct ring_node *node = ring_heap_object(ring, offset, sizeof *node);
    if (node == NULL || node->graph == 0) {
        entry->launch = node != NULL ? node->launch : 0;
        return;
    }
    entry->graph = node->graph;
    entry->node = node->number;
    entry->replay = replay;
    resolve_replay(ring, entry);
}

static void resolve_inline_node(struct ring *ring, uint64_t tag, struct entry *entry) {
    const uint32_t node = (uint32_t)(tag % (1U << RING_TAG_SHIFT)) >> RING_TAG_NODE_SHIFT;
    const uint64_t named = tag << 1 >> (RING_TAG_SHIFT + 1);
    if ((tag & RING_TAG_BY_LAUNCH) == 0) {
        entry->graph = (uint32_t)(named >> RING_TAG_REPLAY_BITS);
        entry->replay = (uint32_t)(named % (1U << RING_TAG_REPLAY_BITS));
        entry->node = node;
        resolve_replay(ring, entry);
        return;
    }
    entry->launch = named;
    if (node != 0 && named > journal_newest(ring))
        ring_refresh(ring, RING_JOURNAL);
    struct ring_launch slot;
    if (node != 0 && journal_read_slot(ring, named, &slot) && (entry->graph = journal_graph_number(ring, &slot)) != 0) {
        entry->replay = slot.replay;
        entry->node = node;
    }
}

void journal_resolve_tag(struct ring *ring, uint32_t low, uint32_t high, struct entry *entry) {
    const uint64_t tag = (uint64_t)high << 32 | low;
    entry->launch = entry->graph = entry->node = entry->replay = 0;
    if ((high & RING_TAG_NODE) != 0 && (low & RING_TAG_INLINE) != 0) {
        resolve_inline_node(ring, tag, entry);
    } else if ((high & RING_TAG_NODE) != 0) {
        resolve_node_in_heap(ring, low, high & ~RING_TAG_NODE, entry);
    } else if ((high & RING_TAG_CHECKED) != 0) {
        const uint64_t launch = (uint64_t)(high >> 22 & 0xffU) << 32 | low;
        entry->launch = ring_tag_checked(launch, (uint32_t)entry->grid_id) == tag ? launch : 0;
    } else {
        entry->launch = tag;
    }
}
