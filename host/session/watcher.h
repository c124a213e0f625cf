/* The watcher thread. It notices what the program may never look for: a sticky error, a stall, and the end of the
 * program's last thread. */
#ifndef DEVLOG_SESSION_WATCHER_H
#define DEVLOG_SESSION_WATCHER_H

#include <stdbool.h>
#include <stdint.h>

/* Call these two under the session's lock. With a `stall_ns` of 0 the watcher looks for no stalls. The stop waits a
 * bounded time, and leaves behind a watcher that is stuck in the driver. */
void watcher_start(int64_t stall_ns);
void watcher_stop(void);

/* Has the watcher deliver every record and bring rings_show_nothing up to date, for a caller that can take no lock.
 * Returns false if that took over 2 s. It is async-signal-safe. */
bool watcher_deliver(void);

/* Keeps the watcher out of the driver while this thread destroys a context. The listener thread calls these too,
 * so that no context is destroyed while it is in the driver. */
void watcher_pause(void);
void watcher_resume(void);

/* For a forked child. */
void watcher_after_fork(void);

#endif
