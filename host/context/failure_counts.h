/* The writers' counts of failures. The ring has only lower bounds of them, so exact ones are read from the source. */
#ifndef DEVLOG_CONTEXT_FAILURE_COUNTS_H
#define DEVLOG_CONTEXT_FAILURE_COUNTS_H

#include "context/context.h"

/* Copies the exact counts into the ring. False if the device didn't answer. */
bool failure_counts_fetch(struct context *context);

/* Clears the failures so far, and returns a copy of the tables that held them, or NULL if there were none. */
struct ring *failure_counts_take(struct context *context);

#endif
