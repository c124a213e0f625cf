/* Gives every launch of some processes once, though a journal holds only the latest ones at any time.
 *
 * A stream belongs to the thread that reads the processes. It never blocks. */
#ifndef DEVLOG_READER_LAUNCH_STREAM_H
#define DEVLOG_READER_LAUNCH_STREAM_H

#include "process/process.h"
#include "ring/journal.h"

/* Zero all but `each` and `user` to begin. `each` may be NULL, if only the counts are wanted. */
struct launch_stream {
    void (*each)(const struct ring *ring, const struct launch *launch, void *user);
    void *user;
    uint64_t given;   /* How many launches have been given. */
    uint64_t missing; /* How many the rings counted, but no state of their journals held. */
    bool damaged;     /* A process was damaged or cut short, which may be why some are missing. */
    bool out_of_memory;
    struct journal_walk *walks;
};

/* Call this whenever the process's tables have changed. It gives the launches that have reached their last state. It
 * takes one pass over each journal that has changed, however many launches are unfinished. */
void launch_stream_collect(struct launch_stream *launches, const struct process *process);

/* Gives the other launches as they were last seen, and frees the stream's memory. The rings must still be open. */
void launch_stream_finish(struct launch_stream *launches);

/* Ask after launch_stream_finish. Returns false if every launch was given. Otherwise the problem says how many were
 * not, and the caller must pass that on to the user. */
bool launch_stream_missing(const struct launch_stream *launches, struct problem *problem);

#endif
