/* Tells whether a GPU has work in flight, and whether any of it has moved. It sees the tables as they were last read.
 */
#ifndef DEVLOG_RING_ACTIVITY_H
#define DEVLOG_RING_ACTIVITY_H

#include "ring/ring.h"

/* A launch that isn't journalled shows only by a warp that is inside a mark. */
bool activity_in_flight(struct ring *ring);

/* The same, but also true if there are launches whose ends the journal doesn't follow. */
bool activity_may_be_in_flight(struct ring *ring);

/* A number that changes when a record arrives, a launch ends, a graph gets further, or a warp enters or leaves a mark.
 */
uint64_t activity_digest(const struct ring *ring);

#endif
