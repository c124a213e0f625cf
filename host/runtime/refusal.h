/* Finds the limit that a refused launch broke. */
#ifndef DEVLOG_RUNTIME_REFUSAL_H
#define DEVLOG_RUNTIME_REFUSAL_H

#include "runtime/device.h"

/* `function` may be NULL. `error` is the launch's, from the driver or the runtime, whose numbers agree. */
void refusal_explain(const struct device *device, CUfunction function, const struct ring_kernel *kernel, int error,
                     struct problem *reason);

#endif
