/* The watcher thread: notices a sticky error or a stall, even if the program never looks. */
#ifndef DEVLOG_SESSION_WATCHER_H
#define DEVLOG_SESSION_WATCHER_H

#include <stdbool.h>
#include <stdint.h>

/* These two are called under the session's lock. A `stall_ns` of 0 looks for no stalls. */
void watcher_start(int64_t stall_ns);
void watcher_stop(void);

/* Keeps it out of the driver while a context is destroyed. */
void watcher_pause(void);
void watcher_resume(void);

/* In a forked child. */
void watcher_after_fork(void);

#endif
