/* Gives each host thread what a warp has: a control block, an id, and a slot for its marks. */
#ifndef DEVLOG_CONTEXT_HOST_THREADS_H
#define DEVLOG_CONTEXT_HOST_THREADS_H

#include <devlog/detail/layout.h>

#include <stdint.h>

#define HOST_THREAD_SLOTS 256U

/* What modules are given. The functions that reach beyond this file are for library.c to fill in. */
extern struct devlog_library host_threads_library;

/* Later statements use this block, or with NULL do nothing. One that is under way keeps the last, so never free it. */
void host_threads_set_control(struct devlog_control *control);

/* The lowest level that is recorded, or DEVLOG_STOPPED. */
uint32_t host_threads_level(void);

#endif
