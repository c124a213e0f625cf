/* One process and its rings. */
#ifndef DEVLOG_RING_PROCESS_H
#define DEVLOG_RING_PROCESS_H

#include "ring/ring.h"

#include <limits.h>

#define PROCESS_HOST_RING "host.ring"

struct process {
    char path[PATH_MAX]; /* Its folder, its one ring or its archive. */
    bool alive;
    bool damaged; /* A ring is cut short or unreadable. */
    size_t ring_count;
    struct ring **rings; /* The host's comes first, if it is there. New ones are added at the end. */
    int folder_fd;       /* -1 unless it came from a folder. */
};

/* Opens a process's folder, or a single ring's file. It has at least one ring. Open rings outlast their removal. */
bool process_open(struct process *process, const char *path, struct problem *problem);

/* Begins one with no rings. */
void process_init(struct process *process, const char *path);

/* The process owns the ring from here on, even when memory has run out and this returns false. */
bool process_add(struct process *process, struct ring *ring);

/* Learns whether it is alive, then opens new rings, and reads that part of each ring's tables again. */
void process_refresh(struct process *process, enum ring_part part);

void process_close(struct process *process);

/* Whether the process that owns this ring's file is alive. That is told by a lock, as pids are reused. */
bool ring_file_alive(int fd);

#endif
