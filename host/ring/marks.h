/* Where each warp was last seen. */
#ifndef DEVLOG_RING_MARKS_H
#define DEVLOG_RING_MARKS_H

#include "ring/entry.h"

struct sighting {
    /* One record, in lane 0, with the warp's identity and when it entered (to a millisecond). Of `grid_id` it has the
     * low 32 bits. Without values it has no body: other lanes of the warp, at another mark, have replaced them. */
    struct entry entry;
    bool has_values;
    bool inside;    /* Otherwise the warp is past this mark, and inside none. */
    uint32_t lanes; /* Those for which this is the innermost mark. */
};

/* Calls `each` for every warp, once for each mark that is some lane's innermost, or else once for the last that it
 * passed. It sees the tables as they were last read. A sighting's body is valid only during the call. */
void marks_visit(struct ring *ring, void (*each)(const struct sighting *sighting, void *user), void *user);

/* A number that changes when any warp enters or leaves a mark. */
uint64_t marks_digest(const struct ring *ring);

#endif
