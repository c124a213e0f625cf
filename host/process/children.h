/* Stores in a child's host ring how that child ended, which only its parent can know.
 *
 * A process that a signal kills leaves no word of it. These notes let a report name the signal, and tell a pool that
 * ends its workers from a worker that crashed. Any thread may call these functions, even from a signal handler: they
 * take no lock and allocate nothing. They may change errno. */
#ifndef DEVLOG_PROCESS_CHILDREN_H
#define DEVLOG_PROCESS_CHILDREN_H

#include <sys/types.h>

/* Only processes of the `devlog run` named `run`, with rings in `folder`, are touched. */
struct children {
    const char *folder;
    const char *run;
};

/* Call this just before kill(target, signal). If the signal is one that asks a process to end, it is noted for each of
 * the caller's live descendants that it will reach. */
void children_note_kill(const struct children *children, pid_t target, int signal);

/* Call this once a wait has shown that `signal` killed the child. */
void children_note_death(const struct children *children, pid_t child, int signal);

#endif
