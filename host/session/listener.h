/* The listener thread, which carries out the requests of `devlog set`. It sleeps until one comes. */
#ifndef DEVLOG_SESSION_LISTENER_H
#define DEVLOG_SESSION_LISTENER_H

/* Call these two under the session's lock, while the host's context is open. The stop waits a bounded time, and leaves
 * behind a thread that doesn't end. */
void listener_start(void);
void listener_stop(void);

/* For a forked child. */
void listener_after_fork(void);

#endif
