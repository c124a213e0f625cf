/* The state of logging in this process, and the lock that guards it. Only files of this room include it. */
#ifndef DEVLOG_SESSION_STATE_H
#define DEVLOG_SESSION_STATE_H

#include "base/settings.h"

#include <stdatomic.h>

enum session_phase {
    PHASE_NEW,
    PHASE_AUTOMATIC, /* The preloaded library started logging, so the program's own options are still to come. */
    PHASE_STARTED,
    PHASE_STOPPED,
    PHASE_EXITED
};

/* The session's lock guards every member. The atomic ones may also be read without it. */
struct session {
    _Atomic enum session_phase phase;
    struct settings settings;
    bool tried;               /* A start was attempted, so the exit needn't say that logging never started. */
    devlog_level early_level; /* A level that devlog_set_level chose before the start, or DEVLOG_LEVEL_DEFAULT. */
};

extern struct session session;

static inline bool session_is_running(void) {
    const enum session_phase phase = session.phase;
    return phase == PHASE_AUTOMATIC || phase == PHASE_STARTED;
}

/* Takes the session's lock, which is held across driver calls. It fails if the caller seems to be a constructor that
 * the lock's holder is waiting for (see base/loader_lock.h). It then says `consequence`, unless it has just said so.
 * Until session_unlock the thread can't be cancelled, and the program's errno is put back afterwards. */
bool session_lock(const char *consequence);

/* The same, but it fails at once and in silence if the lock is held. */
bool session_try_lock(void);

/* The same for the exit, which gives up in silence after longer than another thread's stop can take. */
bool session_lock_for_exit(void);

void session_unlock(void);

/* Says so, and returns true, if `function` was called from the record callback, where it would wait for itself. */
bool session_refused_in_callback(const char *function);

/* For a forked child, which may start afresh. */
void session_after_fork(void);

#endif
