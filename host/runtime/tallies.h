/* The writers' counts of failures. The ring has only lower bounds of them, so exact ones are read from the source. */
#ifndef DEVLOG_RUNTIME_TALLIES_H
#define DEVLOG_RUNTIME_TALLIES_H

#include "runtime/device.h"

/* Copies the exact counts into the ring. False if the device didn't answer. */
bool tallies_fetch(struct device *device);

/* Clears the failures so far, and returns a copy of the tables that held them, or NULL if there were none. */
struct ring *tallies_take(struct device *device);

/* Gives that copy's failures to `each`, closes it, and returns their count. */
size_t tallies_hand_over(struct ring *taken, devlog_callback each, void *user);

#endif
