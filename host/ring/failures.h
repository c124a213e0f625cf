/* Lists the failed assertions and expectations that nobody has taken, folded by statement.
 *
 * These calls belong to the thread that owns the view, and take no lock. */
#ifndef DEVLOG_RING_FAILURES_H
#define DEVLOG_RING_FAILURES_H

#include "ring/record.h"

struct failure {
    const struct site *site;
    uint64_t count;        /* This is a lower bound, unless the ring's state.failures_exact is set. */
    uint32_t record_count; /* This is 0 if the kernel died first, or the kept channel was full. */
    struct devlog_record records[DEVLOG_KEPT_FAILURES]; /* The first failures. Their seq means nothing. */
};

/* Returns the next site after `after` that can have failures, or the first if `after` is NULL. Once a statement has
 * found no room, these include a stand-in for all such expectations, and another for all such assertions. */
const struct site *failures_next_site(struct ring *ring, const struct site *after);

/* Calls `each` for every statement that has failed, earliest first. It sees the tables as they were last read.
 * A failure's records are valid only during the call. If memory runs out, a statement may come more than once. */
void failures_visit(struct ring *ring, void (*each)(const struct failure *failure, void *user), void *user);

/* Whether the ring has a failure that nobody has taken, or a sticky error. That is what DEVLOG_STRICT looks for. */
bool failures_or_fault(struct ring *ring);

#endif
