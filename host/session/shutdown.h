/* Waits, for a bounded time, for kernels to end, and then closes each ring's accounts. */
#ifndef DEVLOG_SESSION_SHUTDOWN_H
#define DEVLOG_SESSION_SHUTDOWN_H

#include <stdbool.h>

/* Stops the writers, and delivers what they wrote. Returns whether all was delivered. At exit it waits for whole
 * contexts. Otherwise it sees only blocking and journalled streams, since asking for more could break a capture. */
bool shutdown_contexts(bool at_exit);

/* The work of devlog_flush. */
bool shutdown_flush(void);

/* Waits, for a bounded time, until the drain thread finds nothing more to deliver. It is async-signal-safe. */
bool shutdown_await_quiet(void);

#endif
