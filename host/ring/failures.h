/* The failed assertions and expectations that nobody has taken, folded by statement. */
#ifndef DEVLOG_RING_FAILURES_H
#define DEVLOG_RING_FAILURES_H

#include "ring/record.h"

struct failure {
    const struct site *site;
    uint64_t count;        /* A lower bound, unless state.failures_exact. */
    uint32_t record_count; /* It can be 0, if the kernel died first or the room for them was full. */
    struct devlog_record records[DEVLOG_KEPT_FAILURES]; /* Their seq means nothing. */
};

/* Steps from NULL through the sites that can have failures. Once the table is full, they include one that stands for
 * all the expectations that didn't fit, and one for the assertions. */
const struct site *failures_next_site(struct ring *ring, const struct site *after);

/* Calls `each` for every statement that has failed, earliest first. It sees the tables as they were last read.
 * A failure's records are valid only during the call. */
void failures_visit(struct ring *ring, void (*each)(const struct failure *failure, void *user), void *user);

#endif
