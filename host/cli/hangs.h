/* Finds the processes whose kernels stand still, and has them inspect themselves. */
#ifndef DEVLOG_CLI_HANGS_H
#define DEVLOG_CLI_HANGS_H

#include "cli/job.h"
#include "cli/process_list.h"

/* Whether a live process has a GPU on which something may be running. */
bool hangs_may_be_busy(struct process *process);

/* Asks a live process for an inspection, which destroys its CUDA contexts. It doesn't block. */
bool hangs_request(struct process *process, struct problem *problem);

/* Waits until that inspection is in its rings, and reads them again. Returns false if none begins within seconds. */
bool hangs_await(struct process *process, struct problem *problem);

/* What `devlog run --timeout` remembers between looks. Zero all but the timeout to begin. */
struct hang_watch {
    int64_t timeout_ns;
    int64_t looked_ns;  /* When the last look was, on the steady clock. */
    int64_t watched_ns; /* A clock that stands still while this process is stopped. */
    struct merge merge;
    struct buffer stillness; /* An item for each source of the merge. */
};

/* How long to wait before the next look. */
int64_t hangs_period_ns(const struct hang_watch *watch);

/* Looks at this run's processes. Once one has stood still for the timeout, it inspects all that are busy, kills them,
 * and returns true. */
bool hangs_look(struct hang_watch *watch, struct process_list *list, const struct job *job);

void hangs_close(struct hang_watch *watch);

#endif
