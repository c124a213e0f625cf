/* Signs that processes show each other in the ring folder. One lasts until it is withdrawn, or the folder is closed. */
#ifndef DEVLOG_PROCESS_PRESENCE_H
#define DEVLOG_PROCESS_PRESENCE_H

#include <stdbool.h>
#include <stdint.h>

enum presence {
    PRESENCE_RUNNING = 1, /* A `devlog run` is running a part of this job. */
    PRESENCE_READING = 2  /* A reader wants the new processes of this job, or with the job "", the next of any. */
};

void presence_show(int folder_fd, enum presence presence, const char *job, bool shown);

/* Whether another process shows it. */
bool presence_is_shown(int folder_fd, enum presence presence, const char *job);

/* Call it before removing a process's rings. One that has only just started, at `start_ns`, may be gone before a
 * reader can open it. So if one waits, this blocks until the process is a quarter of a second old, at most. */
void presence_await_readers(int folder_fd, const char *job, int64_t start_ns);

#endif
