/* Opens the rings in one process's folder, and tells whether the process is alive. */
#ifndef DEVLOG_PROCESS_PROCESS_H
#define DEVLOG_PROCESS_PROCESS_H

#include "ring/ring_set.h"

#define PROCESS_HOST_RING "host.ring"

/* Opens a process's folder, or a single ring's file. It has at least one ring. Open rings outlast their removal. */
bool process_open(struct process *process, const char *path, struct problem *problem);

/* Learns whether it is alive, then opens new rings, and reads that part of each ring's tables again. */
void process_refresh(struct process *process, enum ring_part part);

#endif
