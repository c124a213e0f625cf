/* Says where each warp was last seen, from the marks that it left in the ring.
 *
 * These calls take no lock, and may run while writers do. marks_visit belongs to the thread that owns the view. */
#ifndef DEVLOG_RING_MARKS_H
#define DEVLOG_RING_MARKS_H

#include "ring/entry.h"

struct sighting {
    /* The mark as an entry of one record, in lane 0. It has the warp's identity, the low 32 bits of its grid_id, and
     * the time of entry to a millisecond. */
    struct entry entry;
    bool has_values; /* If not, the entry has no body, because lanes at another mark have replaced the values. */
    bool inside;     /* If not, the warp has passed this mark, and is inside none. */
    bool encloses;   /* It is an outer mark, which only marks_visit_nests gives. It has no `lanes`. */
    uint32_t lanes;  /* The lanes whose innermost mark this is. */
};

/* Calls `each` for every warp, once for each mark that is some lane's innermost, or else once for the last that it
 * passed. It sees the tables as they were last read. A sighting's body is valid only during the call. */
void marks_visit(struct ring *ring, void (*each)(const struct sighting *sighting, void *user), void *user);

/* The same, but each innermost mark comes just after the marks that enclose it, outermost first. */
void marks_visit_nests(struct ring *ring, void (*each)(const struct sighting *sighting, void *user), void *user);

/* Returns a number that changes when any warp enters or leaves a mark. */
uint64_t marks_digest(const struct ring *ring);

#endif
