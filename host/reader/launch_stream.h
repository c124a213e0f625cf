/* Gives every launch of some processes once, though a journal holds only the latest at any moment. */
#ifndef DEVLOG_READER_LAUNCH_STREAM_H
#define DEVLOG_READER_LAUNCH_STREAM_H

#include "process/process.h"
#include "ring/journal.h"

/* Zero all but `each` and `user` to begin. */
struct launch_stream {
    void (*each)(const struct ring *ring, const struct launch *launch, void *user);
    void *user;
    bool out_of_memory;
    struct journal_walk *walks;
};

/* Call it whenever the process's tables have changed. It gives the launches that have reached their last state. */
void launch_stream_collect(struct launch_stream *launches, const struct process *process);

/* Gives the rest, as they were last seen, and frees its memory. The rings must still be open. */
void launch_stream_finish(struct launch_stream *launches);

#endif
