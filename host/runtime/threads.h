/* Gives each host thread what a warp has: an id, and a slot for its marks. */
#ifndef DEVLOG_RUNTIME_THREADS_H
#define DEVLOG_RUNTIME_THREADS_H

#include <stdint.h>

uint32_t threads_id(void);

/* It is freed when the thread ends. HOST_THREAD_SLOTS or more means that none is left. */
uint32_t threads_slot(void);

#endif
