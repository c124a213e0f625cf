/* Gives each host thread what a warp has: a control block, an id, and a slot for its marks. */
#ifndef DEVLOG_CONTEXT_HOST_THREADS_H
#define DEVLOG_CONTEXT_HOST_THREADS_H

#include <devlog/detail/layout.h>

#include <stdint.h>

#define HOST_THREAD_SLOTS 256U

/* The table that devlog_add_module hands to each module. session/library.c fills in the functions that need a session.
 */
extern struct devlog_library host_threads_library;

/* Makes later host statements use this control block, or do nothing if it is NULL. A statement that is under way goes
 * on using the previous block, so a block must never be freed. Any thread may call this. */
void host_threads_set_control(struct devlog_control *control);

/* Returns the lowest level that is recorded, or DEVLOG_STOPPED. */
uint32_t host_threads_level(void);

#endif
