/* Starts the library's own threads, and counts them. */
#ifndef DEVLOG_BASE_THREAD_H
#define DEVLOG_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a joinable thread that takes no asynchronous signal, nor SIGPIPE or SIGXFSZ. `name` must be a literal.
 * Returns 0 or an errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context);

/* The same, for a thread that nobody will join. */
int thread_start_detached(const char *name, void *(*run)(void *), void *context);

/* Whether the program's own threads have all ended, so that only those of thread_start keep the process alive. With
 * `with_drivers`, the CUDA driver's threads count as ours. Without /proc it is always false. */
bool thread_only_ours_remain(bool with_drivers);

/* How many of the CUDA driver's threads are waiting in poll, as each does while it has nothing to do. It is 0 where
 * /proc doesn't show threads' system calls. */
unsigned thread_count_idle_drivers(void);

/* For a forked child, which has none of the threads. */
void thread_after_fork(void);

#endif
