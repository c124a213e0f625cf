/* Finds a journal's slots, tracks and graphs in a ring of either format. Only the ring's journal files use this. */
#ifndef DEVLOG_RING_JOURNAL_SLOTS_H
#define DEVLOG_RING_JOURNAL_SLOTS_H

#include "ring/ring.h"

/* The section that holds the tracks, or NULL in a ring of format 1. */
struct ring_streams *journal_streams(const struct ring *ring);

/* The numbers of the newest launch, and of the oldest that still has its own slot. */
uint64_t journal_newest(const struct ring *ring);
uint64_t journal_oldest(const struct ring *ring);

/* Copies a launch from its slot, or from those that are held. The copy's track is in range. */
bool journal_read_slot(const struct ring *ring, uint64_t number, struct ring_launch *slot);

/* Calls `each` with a copy of every launch that is kept, oldest first. */
void journal_visit_slots(const struct ring *ring, void (*each)(const struct ring_launch *slot, void *user), void *user);

uint32_t journal_track_count(const struct ring *ring);
const struct ring_track *journal_track(const struct ring *ring, uint32_t index);

/* The number of the last launch that is known to have finished on a track. */
uint64_t journal_finished_on(const struct ring *ring, uint32_t index);

/* The number of the graph that a slot launched, or 0. */
uint32_t journal_graph_number(const struct ring *ring, const struct ring_launch *slot);

/* Where the area has that graph's ring_nodes, or 0. */
uint64_t journal_nodes_position(const struct ring *ring, const struct ring_launch *slot);

/* Says how many nodes that graph has, and where its branches start. Both are 0 if its nodes' progress is unknown. */
struct ring_nodes journal_graph_size(const struct ring *ring, const struct ring_launch *slot);

/* Returns a copy of its `count` nodes, which the caller frees, or NULL. */
struct ring_node *journal_graph_nodes(const struct ring *ring, const struct ring_launch *slot, uint32_t count);

#endif
