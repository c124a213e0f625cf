/* Reads the exact counts of failures from the writers' own memory, since the ring holds only lower bounds.
 *
 * For a GPU these calls block on small transfers, but wait for no kernel. Callers must take turns. */
#ifndef DEVLOG_CONTEXT_FAILURE_COUNTS_H
#define DEVLOG_CONTEXT_FAILURE_COUNTS_H

#include "context/context.h"

/* Copies the exact counts into the ring. Returns false if the GPU didn't answer. */
bool failure_counts_fetch(struct context *context);

/* Clears the failures so far, and returns a copy of the tables that held them, or NULL if there were none. The
 * caller closes the copy. */
struct ring *failure_counts_take(struct context *context);

#endif
