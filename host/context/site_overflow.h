/* Opens a ring's overflow table of sites when its writers ask for it. */
#ifndef DEVLOG_CONTEXT_SITE_OVERFLOW_H
#define DEVLOG_CONTEXT_SITE_OVERFLOW_H

#include "context/context.h"

/* The watcher thread calls this for every context on each of its rounds, because writers may be waiting. It costs two
 * loads unless they have asked. It then blocks for some milliseconds, and pins memory, but queues nothing on the GPU.
 */
void site_overflow_serve(struct context *context);

/* Maps a GPU's struct devlog_overflow, which takes no memory until the table is opened. Returns its address, or 0. Call
 * it once, before the context is in the list. */
uint64_t site_overflow_reserve(struct context *context);

#endif
