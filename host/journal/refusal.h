/* Finds the limit that a refused launch broke. */
#ifndef DEVLOG_JOURNAL_REFUSAL_H
#define DEVLOG_JOURNAL_REFUSAL_H

#include "context/context.h"

/* `function` may be NULL. `error` is the launch's, from the driver or the runtime, whose numbers agree. */
void refusal_explain(const struct context *context, CUfunction function, const struct ring_kernel *kernel, int error,
                     struct problem *reason);

#endif
