/* Takes a mutex without deadlocking against the dynamic loader's lock.
 *
 * A constructor that dlopen runs holds the loader's lock, and almost any CUDA call may need that lock. So a mutex that
 * is held across a CUDA call must be taken with this function wherever a constructor or a destructor can reach. */
#ifndef DEVLOG_BASE_LOADER_LOCK_H
#define DEVLOG_BASE_LOADER_LOCK_H

#include <pthread.h>
#include <stdbool.h>

/* Waits for the mutex for as long as the loader's lock is seen to be free. Returns false, without the mutex, once the
 * loader's lock has been held for 2 s of waiting: the caller is then probably its holder, and must do without. Further
 * calls during the same load give up within milliseconds. It leaves errno alone. */
bool lock_unless_loading(pthread_mutex_t *mutex);

/* For a forked child. */
void loader_lock_after_fork(void);

#endif
