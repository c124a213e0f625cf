/* Gives every launch of some processes once, though a journal holds only the latest at any moment. */
#ifndef DEVLOG_SOURCE_LAUNCHES_H
#define DEVLOG_SOURCE_LAUNCHES_H

#include "ring/journal.h"
#include "ring/process.h"

/* Zero all but `each` and `user` to begin. */
struct launches {
    void (*each)(const struct ring *ring, const struct launch *launch, void *user);
    void *user;
    bool out_of_memory;
    struct journal_walk *walks;
};

/* Call it whenever the process's tables have changed. It gives the launches that have reached their last state. */
void launches_collect(struct launches *launches, const struct process *process);

/* Gives the rest, as they were last seen, and frees its memory. The rings must still be open. */
void launches_finish(struct launches *launches);

#endif
