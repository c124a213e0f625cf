/* The state of logging in this process, and the lock that guards it. */
#include "session/state.h"

#include "base/clock.h"
#include "base/loader_lock.h"
#include "base/notice.h"
#include "drain/drain.h"

#include <errno.h>

#define EXIT_TIMEOUT_NS (25 * NS_PER_S)

struct session session;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holders_errno;
static int holders_cancel_state;

static bool note_holder(void) {
    holders_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holders_cancel_state);
    return true;
}

bool session_lock(const char *consequence) {
    static _Atomic(const char *) last_said;
    if (lock_unless_loading(&lock))
        return note_holder();
    if (atomic_exchange(&last_said, consequence) != consequence)
        notice("%s, because another thread is in CUDA and waits for a library to finish loading; start logging before "
               "that library is loaded, or move this call out of its constructor",
               consequence);
    return false;
}

bool session_try_lock(void) {
    return pthread_mutex_trylock(&lock) == 0 && note_holder();
}

bool session_lock_for_exit(void) {
    /* The holder may be stuck in the driver behind a hung kernel, or be this thread, in a signal handler. */
    const struct timespec until = clock_timespec(clock_wall_ns() + EXIT_TIMEOUT_NS);
    return !drain_is_this_thread() && pthread_mutex_timedlock(&lock, &until) == 0 && note_holder();
}

void session_unlock(void) {
    const int cancel_state = holders_cancel_state;
    errno = holders_errno;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
}

bool session_refused_in_callback(const char *function) {
    if (drain_is_this_thread())
        notice("%s can't be called from the record callback; call it from another thread", function);
    return drain_is_this_thread();
}

void session_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    session.phase = session.phase == PHASE_EXITED ? PHASE_EXITED : PHASE_NEW;
    session.tried = true;
}
