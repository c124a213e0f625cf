/* Writes launches, names and graphs into a context's ring.
 *
 * Any thread may make these calls. All but the last take the journal's lock, and none holds it across a CUDA call. */
#ifndef DEVLOG_JOURNAL_SLOTS_H
#define DEVLOG_JOURNAL_SLOTS_H

#include "journal/journal.h"
#include "journal/refusal.h"

/* Gives the launch its number and its time, and stores it in the journal, with its origin and the bytes that follow
 * that. If it is programmatically dependent, `chain_waits_for` is the launch that has to finish before any launch of
 * its chain can start. */
void slots_enter(struct context *context, struct ring_launch *launch, const struct ring_origin *origin,
                 uint64_t chain_waits_for);

/* Marks an entered launch as refused, with the reason, and says so on stderr the first time. */
void slots_refuse(struct context *context, struct ring_launch *launch, const struct refused_launch *refused);

/* Stores text in the heap, cut if it is very long. Returns its offset, or 0 if there is no room. */
uint32_t slots_add_text(struct context *context, const char *text);

/* Stores an object in the heap, unless an equal one is known to be there. Returns its offset, or 0 if there is no room.
 */
uint32_t slots_add_to_heap(struct context *context, const void *bytes, size_t size);

/* Stores an object in the ring's area. Returns its position, or 0 if there is no room. */
uint64_t slots_add_to_area(struct context *context, const void *bytes, size_t size);

/* Takes that many adjacent pairs of the ring's branch words. Returns the index of the first word, or NO_BRANCH. */
#define NO_BRANCH UINT32_MAX
uint32_t slots_take_branches(struct context *context, uint32_t pairs);
void slots_free_branches(struct context *context, uint32_t first, uint32_t pairs);

/* Stores the time at which a launch finished. Returns the launch before it on its track, or 0 if that isn't known. */
uint64_t slots_note_finished(struct context *context, uint64_t number, int64_t wall_ns);

#endif
