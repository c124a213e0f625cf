/* The drain thread: reads every ring, feeds the outputs, and makes room for writers. It makes no CUDA call, so it
 * can't hang with the GPU.
 *
 * A wait for the thread ends once an output has taken nothing for 3 s, or a sync has taken 10 s. Any other thread may
 * call these functions, except where one asks for the session's lock. */
#ifndef DEVLOG_DRAIN_DRAIN_H
#define DEVLOG_DRAIN_DRAIN_H

#include "context/context.h"

/* Opens the outputs and starts the thread, which finds new contexts by itself. Call it under the session's lock. */
bool drain_start(const struct settings *settings, struct problem *problem);

/* Closes the outputs, and returns whether they took everything. A thread that stands still is left to end when it can,
 * and makes no new call of the callback. Call it under the session's lock. */
bool drain_stop(void);

/* Whether the thread has ended, or never ran. */
bool drain_has_ended(void);

/* Whether an output has failed since the last start. It is async-signal-safe. */
bool drain_has_failed(void);

/* Frees the readers of all the contexts, whose rings are being replaced. Returns false, and does nothing, if the thread
 * hasn't ended. Call it under the session's lock. */
bool drain_close_readers(void);

/* Waits until all that has been written is delivered, and that part of the tables is archived. Returns false if an
 * output stood still. */
bool drain_flush(enum ring_part part);

/* The same for everything, and the archive is then synced, since a GPU's fault may yet take the machine down. */
bool drain_flush_to_disk(void);

/* While the callback isn't allowed, records go only to the other outputs. A call that is under way isn't waited for. */
void drain_allow_callback(bool allowed);

/* For the next second, records are delivered only by a flush. */
void drain_hold_back(void);

bool drain_is_this_thread(void);

/* For a forked child. */
void drain_after_fork(void);

#endif
