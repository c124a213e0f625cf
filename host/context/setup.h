/* Makes a context: its ring, and its writers' control block. */
#ifndef DEVLOG_CONTEXT_SETUP_H
#define DEVLOG_CONTEXT_SETUP_H

#include "context/context.h"

/* Both are called under the session's lock. The first adds its result to the list of contexts. The second is for the
 * calling thread's CUDA context, and its caller adds it to the list once it has a journal. */
struct context *setup_host(const struct settings *settings, struct problem *problem);
struct context *setup_gpu(const struct settings *settings, struct problem *problem);

#endif
