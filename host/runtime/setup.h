/* Makes a device: its ring, and its writers' control block. */
#ifndef DEVLOG_RUNTIME_SETUP_H
#define DEVLOG_RUNTIME_SETUP_H

#include "runtime/device.h"

/* These two add to the list, under the session's lock. The second is for the calling thread's context. */
struct device *setup_host(const struct settings *settings, struct problem *problem);
struct device *setup_gpu(const struct settings *settings, struct problem *problem);

#endif
