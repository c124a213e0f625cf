/* The rings of one process, whether they came from its folder or from an archive. They belong to one thread. */
#ifndef DEVLOG_RING_RING_SET_H
#define DEVLOG_RING_RING_SET_H

#include "ring/ring.h"

#include <limits.h>

struct process {
    char path[PATH_MAX]; /* What it was opened from: its folder, one ring's file, or an archive. */
    bool alive;
    bool damaged; /* A ring is cut short or unreadable. */
    size_t ring_count;
    struct ring **rings; /* The host's ring comes first, if it is there. New rings are added at the end. */
    int folder_fd;       /* The process's folder, or -1 if it didn't come from one. */
};

/* Begins a process that has no rings yet. */
void process_init(struct process *process, const char *path);

/* Gives a ring to the process. If memory has run out, it closes the ring and returns false. */
bool process_add(struct process *process, struct ring *ring);

void process_close(struct process *process);

/* Whether the process that writes this ring or archive is alive. Its lock tells, since pids are reused. */
bool ring_file_alive(int fd);

#endif
