/* Moves records from the rings to the outputs. Only the drain thread calls these, except where one says otherwise. */
#ifndef DEVLOG_DRAIN_FEEDS_H
#define DEVLOG_DRAIN_FEEDS_H

#include "drain/outputs.h"

/* Gets ready for a new drain thread, and is called before that starts. Returns false if memory ran out. */
bool feeds_prepare(void);

/* Delivers one batch, and gives its room back to the writers. Returns whether anything was read. */
bool feeds_turn(struct outputs *outputs);

/* Delivers all that was written before the call, and archives that part of the tables. Later records don't delay it. */
void feeds_flush(struct outputs *outputs, enum ring_part part);

/* Commits the archive with that part of the tables, and counts the records that a failure to do so has dropped. */
void feeds_save(struct outputs *outputs, enum ring_part part);

/* A number that changes with each launch, and with each record or loss that a turn meets. */
uint64_t feeds_events(void);

/* Whether a launch is unfinished, a dead ring has yet to be read, or a record is on its way to the archive. */
bool feeds_are_busy(void);

/* Tells the writers how far they may go, and that the drain thread is alive. The outputs' workers may call it too. */
void feeds_beat(void *unused);

/* A number that changes at each beat. Any thread may read it. */
unsigned feeds_heartbeat(void);

/* Frees every context's feed. There must be no drain thread. */
void feeds_close(void);

#endif
