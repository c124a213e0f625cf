/* Stops logging: waits a bounded time for kernels to end, and then closes each ring's accounts. */
#ifndef DEVLOG_SESSION_SHUTDOWN_H
#define DEVLOG_SESSION_SHUTDOWN_H

#include <stdbool.h>

/* Waits for the kernels of every stream, and notes in each ring whether they ended. Only the wait at exit may break
 * another thread's graph capture. All the waits of one exit share one bound. Call it under the session's lock. */
void shutdown_await_kernels(bool at_exit);

/* Does that, stops the writers, delivers what they wrote, reports what is due, and ends the library's threads.
 * `exit_status` is NULL unless the process is exiting. Call it under the session's lock.
 * Under DEVLOG_STRICT it may change that status from 0 to 1. */
void shutdown_session(int *exit_status);

/* Delivers all that has been written, and accounts for records that were lost at a ring's end. Returns false if an
 * output stood still. It needs no lock. */
bool shutdown_flush(void);

/* Waits until every GPU has finished its work or failed, but returns false after 50 ms. The same thread may then call
 * it again without `afresh`, to go on with that wait. It needs no lock, and changes no ring's ending. */
bool shutdown_await_idle(bool afresh);

#endif
