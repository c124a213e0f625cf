/* The rings of one process, whether they came from its folder or from an archive. */
#ifndef DEVLOG_RING_RING_SET_H
#define DEVLOG_RING_RING_SET_H

#include "ring/ring.h"

#include <limits.h>

struct process {
    char path[PATH_MAX]; /* Its folder, its one ring or its archive. */
    bool alive;
    bool damaged; /* A ring is cut short or unreadable. */
    size_t ring_count;
    struct ring **rings; /* The host's comes first, if it is there. New ones are added at the end. */
    int folder_fd;       /* -1 unless it came from a folder. */
};

/* Begins one with no rings. */
void process_init(struct process *process, const char *path);

/* The process owns the ring from here on, even when memory has run out and this returns false. */
bool process_add(struct process *process, struct ring *ring);

void process_close(struct process *process);

/* Whether the process that owns this ring's file is alive. That is told by a lock, as pids are reused. */
bool ring_file_alive(int fd);

#endif
