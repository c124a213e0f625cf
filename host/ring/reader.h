/* Reads one ring's entries in order, and counts every gap. It never writes to the ring, and never blocks. */
#ifndef DEVLOG_RING_READER_H
#define DEVLOG_RING_READER_H

#include "ring/entry.h"

struct reader;

/* Starts at the oldest entry. What was overwritten before it comes first, as a loss. NULL if memory ran out. */
struct reader *reader_open(struct ring *ring);
void reader_close(struct reader *reader);

/* Passes over the records before `seq` in silence, as they were had some other way. */
void reader_skip_to(struct reader *reader, uint64_t seq);

/* The next entry or loss, or NULL if there is none for now. It stays valid, and stays next, until reader_advance.
 * At a hole it gives NULL for a bounded time, since the writer may still come. */
const struct entry *reader_peek(struct reader *reader);
void reader_advance(struct reader *reader);

/* Looks over the whole ring for its newest entry, waits at no hole before that, and ends there. Use it for a dump, and
 * once the writers are gone. */
void reader_finish(struct reader *reader);

/* ---- For the drain thread. ---- */

/* Sets how long it waits at a hole. */
void reader_set_timeout(struct reader *reader, int64_t timeout_ns);

/* Everything before this position has been passed. */
uint64_t reader_position(const struct reader *reader);

/* Looks ahead, and returns a position that is past everything written so far. */
uint64_t reader_survey(struct reader *reader);

/* Whether records may have been lost with no later entry to show it, so that only the ticket can tell. */
bool reader_may_hide_loss(const struct reader *reader);

/* Tells it of a ticket that was read from the writers' counter. Returns the position to read up to. */
uint64_t reader_note_ticket(struct reader *reader, uint64_t ticket);

/* Widens the halves of a ticket by the ring's recent values. */
void ticket_widen(const struct ring *ring, uint64_t ticket, uint64_t *position, uint64_t *count);

/* The next entry of several rings, by time, keeping each ring's order. Sets `which` to the reader to advance.
 * On entry `which` is the one to try first: leave it as the last call did, or 0. */
const struct entry *readers_peek(struct reader *const *readers, size_t count, size_t *which);

#endif
