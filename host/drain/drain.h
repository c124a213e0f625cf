/* The drain thread: reads every ring, feeds the outputs, and makes room for writers. It makes no CUDA call, so it
 * can't hang with the GPU. */
#ifndef DEVLOG_DRAIN_DRAIN_H
#define DEVLOG_DRAIN_DRAIN_H

#include "context/context.h"

/* Start and stop are called under the session's lock. The thread finds new devices by itself. */
bool drain_start(const struct settings *settings, struct problem *problem);

/* Closes the outputs, and returns whether they took everything. It gives up on a thread that stands still, which then
 * ends when it can. */
bool drain_stop(void);

/* Waits until all that has been written is delivered, and that part of the tables archived. False if the drain thread
 * stood still for too long. */
bool drain_flush(enum ring_part part);

bool drain_is_this_thread(void);

/* In a forked child. */
void drain_after_fork(void);

#endif
