/* Starts logging without being asked, for the preloaded library. Any thread may call these. */
#ifndef DEVLOG_SESSION_SESSION_H
#define DEVLOG_SESSION_SESSION_H

#include "context/context.h"

/* Starts logging for host code, unless it has been started or stopped before. */
void session_start_host(void);

/* Starts logging for the calling thread's CUDA context, unless the program has stopped logging. Returns the context if
 * it is logging or has failed, and otherwise NULL. After the first time it takes no lock. */
struct context *session_start_context(void);

#endif
