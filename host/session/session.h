/* Starts logging without being asked, for the preloaded library. Any thread may call these. */
#ifndef DEVLOG_SESSION_SESSION_H
#define DEVLOG_SESSION_SESSION_H

#include "context/context.h"

/* Starts logging for host code, unless it has been started or stopped before. */
void session_start_host(void);

/* Starts logging for the calling thread's CUDA context, unless the program has stopped logging. Returns the context if
 * it is logging or has failed, and otherwise NULL. After the first time it takes no lock. */
struct context *session_start_context(void);

/* What wrapping the driver from inside the process found. */
enum wrapping { WRAPPING_IMPOSSIBLE, WRAPPED_BEFORE_INIT, WRAPPED_AFTER_INIT };

/* The wrappers' constructor gives the session their way in. It is used at once if the environment asks for it. */
void session_offer_wrappers(enum wrapping (*wrap)(void));

#endif
