/* Ends logging when the process exits, forks, or replaces its program. */
#ifndef DEVLOG_SESSION_EXIT_H
#define DEVLOG_SESSION_EXIT_H

#include <stdbool.h>

/* Registers the handlers for exit, quick_exit and fork, the first time. */
void exit_watch(void);

/* Registers the exit handler again. Handlers run newest first, and this one needs CUDA, so call it once a new context
 * has made CUDA register its own. */
void exit_watch_ahead_of_cuda(void);

/* The rest are for the preloaded library's wrappers. They are async-signal-safe, keep errno, and do nothing in a child
 * of vfork. */

/* For _exit: waits a bounded time for the last records to be delivered, and stores the status in the ring. */
void exit_without_handlers(int status);

/* For quick_exit, whose handlers aren't told the status. */
void exit_note_quick_status(int status);

/* For exec: delivers likewise, and stores that the program was replaced. The second takes that back. */
void exit_before_exec(void);
void exit_after_failed_exec(void);

#endif
