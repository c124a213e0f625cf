/* Reads one ring's entries in order, and counts every gap.
 *
 * A reader belongs to the thread that owns its view. It never writes to the ring, and never waits for a writer. */
#ifndef DEVLOG_RING_READER_H
#define DEVLOG_RING_READER_H

#include "ring/entry.h"

struct reader;

/* Opens a reader at the oldest entry. If records before that were overwritten, it gives them first, as a loss. Returns
 * NULL if memory ran out. The ring must outlive the reader. */
struct reader *reader_open(struct ring *ring);
void reader_close(struct reader *reader);

/* Skips the records before `seq` without counting them as lost. Use it when an archive has supplied them. */
void reader_skip_to(struct reader *reader, uint64_t seq);

/* Returns the next entry or loss, or NULL if there is none for now. It stays valid, and stays next, until
 * reader_advance. At a hole it gives NULL for a bounded time, since the writer may still come. */
const struct entry *reader_peek(struct reader *reader);
void reader_advance(struct reader *reader);

/* Searches the whole ring for its newest entry, and makes the reader end there, without waiting at any hole. Use it for
 * a dump, or once the writers are gone. */
void reader_finish(struct reader *reader);

/* Looks for a record whose writer stopped after the last whole entry, where no later entry shows it as a loss. Call it
 * after reader_finish. Returns the record's site, or NULL if the ring shows none. */
const struct site *reader_unfinished(struct reader *reader);

/* ---- The drain thread uses these. ---- */

/* Sets how long the reader waits at a hole. Time during which it is not being called hardly counts. */
void reader_set_timeout(struct reader *reader, int64_t timeout_ns);

/* Returns the position that the reader has reached. It will read nothing before that again. */
uint64_t reader_position(const struct reader *reader);

/* Returns the position before which writers may store again. A record that has not been given yet stays in the ring, so
 * that it outlives a kill, unless it is so long that its own writer may need the room. */
uint64_t reader_done_with(const struct reader *reader);

/* Looks ahead, and returns a position that is past everything written so far. */
uint64_t reader_survey(struct reader *reader);

/* Whether records may have been lost with no later entry to show it, so that only the ticket can tell. */
bool reader_may_hide_loss(const struct reader *reader);

/* Tells the reader of a ticket that was read from the writers' counter. Returns the position to read up to. */
uint64_t reader_note_ticket(struct reader *reader, uint64_t ticket);

/* Widens the halves of a ticket to 64 bits, using the recent ticket in the ring's header. */
void ticket_widen(const struct ring *ring, uint64_t ticket, uint64_t *position, uint64_t *count);

/* Returns the next entry of several rings, by time, keeping each ring's order. Sets `which` to the reader to advance.
 * On entry `which` is the one to try first: leave it as the last call did, or 0. */
const struct entry *readers_peek(struct reader *const *readers, size_t count, size_t *which);

#endif
