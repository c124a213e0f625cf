/* Opens the rings in one process's folder, and tells what state the process is in.
 *
 * A struct process belongs to one thread. These functions take no lock, and never wait for the process. */
#ifndef DEVLOG_PROCESS_PROCESS_H
#define DEVLOG_PROCESS_PROCESS_H

#include "ring/ring_set.h"

#define PROCESS_HOST_RING "host.ring"
#define PROCESS_TRIGGER "trigger.fifo" /* A byte that is written here makes the driver dump the GPU's state. */

/* Opens a process's folder, or a single ring's file. On success the process has at least one ring, and the caller
 * must call process_close. A ring that is open stays readable after its file is removed. */
bool process_open(struct process *process, const char *path, struct problem *problem);

/* Checks whether the process is alive, then opens any new rings, and reads `part` of each ring's tables again. */
void process_refresh(struct process *process, enum ring_part part);

/* Given the state of a dead process's host ring, says whether it died of a signal that its parent sent, or caught that
 * signal and exited with the status that shells give for it. */
bool process_was_ended_by_parent(const struct ring_state *state);

/* Whether the rings show no error, failure or refused launch, no launch in flight, and no thread inside a mark. */
bool process_is_idle(const struct process *process);

#endif
