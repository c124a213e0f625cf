/* The life of logging in one process: starting, stopping, exit and fork. */
#ifndef DEVLOG_SESSION_SESSION_H
#define DEVLOG_SESSION_SESSION_H

#include "context/context.h"

/* For the preloaded library: starts logging for host code, or for the current context, unless the program has stopped
 * it. The second returns that context's device if it is logging, and is quick after the first time. */
void session_start_host(void);
struct context *session_start_context(void);

/* Sees that the exit handler runs, if only to hint that logging never started. */
void session_watch_exit(void);

/* For a process that leaves by _exit: gives the drain thread a moment, and records the status. It is
 * async-signal-safe. */
void session_leave(int status);

#endif
