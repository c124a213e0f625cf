/* The public functions that steer logging once it has started. */
#include "base/notice.h"
#include "context/failure_counts.h"
#include "drain/drain.h"
#include "session/accessors.h"
#include "session/callback.h"
#include "session/first_copy.h"
#include "session/rings.h"
#include "session/shutdown.h"
#include "session/state.h"

void devlog_stop(void) {
    FORWARD_VOID(devlog_stop, ());
    if (session_refused_in_callback(__func__))
        return;
    if (!session_lock("devlog_stop has stopped only the callback")) {
        drain_allow_callback(false);
        return;
    }
    void *library = NULL;
    if (session_is_running()) {
        callback_enter_request();
        shutdown_session(NULL);
        library = callback_exchange_library(NULL);
    }
    session_unlock();
    callback_release_library(library);
}

int devlog_flush(void) {
    FORWARD(devlog_flush, ());
    if (session_refused_in_callback(__func__))
        return DEVLOG_ERROR_STATE;
    if (!session_is_running())
        return DEVLOG_OK;
    callback_enter_request();
    const bool flushed = shutdown_flush();
    callback_leave_request();
    if (!flushed)
        notice("devlog_flush gave up, because stderr or the callback has taken nothing for seconds; unblock it");
    return flushed ? DEVLOG_OK : DEVLOG_ERROR_TIMEOUT;
}

void devlog_set_level(devlog_level level) {
    FORWARD_VOID(devlog_set_level, (level));
    if (session_refused_in_callback(__func__) || !session_lock("devlog_set_level did nothing"))
        return;
    const uint32_t word = level == DEVLOG_LEVEL_DEFAULT        ? DEVLOG_LEVEL_INFO
                          : (unsigned)level < DEVLOG_LEVEL_OFF ? level
                                                               : DEVLOG_LEVEL_OFF;
    session.settings.level = (devlog_level)word;
    session.early_level = session.phase == PHASE_STARTED ? DEVLOG_LEVEL_DEFAULT : (devlog_level)word;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->logging) {
            steering_post(context, word, NULL);
            steering_send(context, CONTEXT_TRANSFER_TIMEOUT_NS);
        }
    }
    session_unlock();
}

size_t devlog_take_failures(devlog_callback each, void *user) {
    FORWARD(devlog_take_failures, (each, user));
    if (session_refused_in_callback(__func__))
        return 0;
    size_t count = 0;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (!session_lock("devlog_take_failures left failures untaken"))
            break;
        struct ring *taken = context->reclaimed ? NULL : failure_counts_take(context);
        if (taken != NULL && !session_is_running())
            rings_note_findings();
        session_unlock();
        /* No lock is held here, since `each` may well exit or throw. */
        count += accessors_hand_over_failures(taken, each, user);
    }
    return count;
}
