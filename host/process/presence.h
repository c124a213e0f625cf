/* Lets processes show each other that they are present in the ring folder.
 *
 * A presence belongs to the open folder, and lasts until it is withdrawn or every copy of that descriptor is closed. */
#ifndef DEVLOG_PROCESS_PRESENCE_H
#define DEVLOG_PROCESS_PRESENCE_H

#include <stdbool.h>
#include <stdint.h>

enum presence {
    PRESENCE_RUNNING = 1, /* A `devlog run` is running a part of this job. */
    PRESENCE_READING = 2  /* A reader wants the new processes of this job, or with the job "", the next of any. */
};

void presence_show(int folder_fd, enum presence presence, const char *job, bool shown);

/* Whether the presence is shown through any other opening of the folder. It doesn't block. */
bool presence_is_shown(int folder_fd, enum presence presence, const char *job);

/* Call this before removing the rings of a process that started at `start_ns`. A short-lived process could be gone
 * before a reader has opened it, so while a reader waits, this blocks until the process is 250 ms old. */
void presence_await_readers(int folder_fd, const char *job, int64_t start_ns);

#endif
