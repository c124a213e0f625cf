/* Remembers each thread's latest streams, so that a launch need not ask the driver for their contexts and ids.
 *
 * Only the wrappers see streams being destroyed, so without them nothing is remembered. These calls take no lock. */
#ifndef DEVLOG_JOURNAL_KNOWN_STREAMS_H
#define DEVLOG_JOURNAL_KNOWN_STREAMS_H

#include "context/context.h"

struct known_stream {
    struct context *context; /* This is NULL if the stream isn't known, or its context isn't logging. */
    uint64_t id;
};

struct known_stream known_streams_find(CUstream stream);
void known_streams_add(CUstream stream, struct known_stream known);

/* Call this before a stream or a context is destroyed, since another may then get its handle. */
void known_streams_expire(void);

#endif
