/* Keeps the program's record callback from running once what it uses may be gone: its library, or the program's static
 * objects. */
#ifndef DEVLOG_SESSION_CALLBACK_H
#define DEVLOG_SESSION_CALLBACK_H

#include "base/settings.h"

/* Holds a reference to the shared library that has the callback of `options`, so that dlclose leaves it loaded. Returns
 * NULL if there is none to hold. Both functions take the loader's lock, so call them without the session's. */
void *callback_hold_library(const devlog_options *options);
void callback_release_library(void *library);

/* Makes `library` the session's, and returns the one to release. Call it under the session's lock. */
void *callback_exchange_library(void *library);

/* Arranges for the callback of `settings`, if any, to get its last records as the exit begins, ahead of the program's
 * destructors. Call it under the session's lock, before the drain thread starts. */
void callback_adopt(struct settings *settings);

/* Does that now. The calling thread is about to call exit, or is in it. */
void callback_finish(void);

/* Once the exit has begun, the callback runs only between these two, which enclose the program's own devlog_flush or
 * devlog_stop. A program that calls those vouches for its callback. */
void callback_enter_request(void);
void callback_leave_request(void);

#endif
