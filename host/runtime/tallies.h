/* The writers' counts of failures. The ring has only lower bounds of them, so exact ones are read from the source. */
#ifndef DEVLOG_RUNTIME_TALLIES_H
#define DEVLOG_RUNTIME_TALLIES_H

#include "runtime/device.h"

/* Copies the exact counts into the ring. False if the device didn't answer. */
bool tallies_fetch(struct device *device);

/* The work of devlog_take_failures, for one device. */
size_t tallies_take(struct device *device, devlog_callback each, void *user);

#endif
