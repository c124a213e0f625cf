/* Keeps the program's record callback from running once what it uses may be gone. */
#include "session/callback.h"

#include "base/library_hold.h"
#include "drain/drain.h"
#include "session/shutdown.h"
#include "session/state.h"

#include <stdlib.h>
#include <unistd.h>

/* glibc exports this for the destructors of C++'s thread_local objects, and declares it in no header. */
int run_at_thread_exit(void (*function)(void *), void *argument, void *owner) __asm__("__cxa_thread_atexit_impl");

static _Atomic(devlog_callback) programs_callback;
static _Atomic uint64_t call_count;
static atomic_bool exiting;
static void *held_library;

void *callback_hold_library(const devlog_options *options) {
    if (options == NULL || options->size < offsetof(devlog_options, user) || options->callback == NULL)
        return NULL;
    return library_hold((uintptr_t)options->callback);
}

void callback_release_library(void *library) {
    if (!exiting)
        library_release(library);
}

void *callback_exchange_library(void *library) {
    void *old = held_library;
    held_library = library;
    /* A drain thread that a stop gave up on may still be inside the callback, so its library is never released. */
    return library == NULL && !session_is_running() && !drain_has_ended() ? NULL : old;
}

void callback_finish(void) {
    if (programs_callback == NULL || !session_is_running() || atomic_exchange(&exiting, true))
        return;
    if (session_lock_for_exit()) {
        if (session_is_running()) {
            shutdown_await_kernels(true);
            drain_hold_back();
            shutdown_flush();
        }
        session_unlock();
    }
    callback_leave_request();
}

void callback_enter_request(void) {
    if (exiting)
        drain_allow_callback(true);
}

void callback_leave_request(void) {
    if (!exiting)
        return;
    drain_allow_callback(false);
    /* This flush returns once a call that was under way has. */
    if (!drain_is_this_thread())
        drain_flush(RING_HEADER);
}

static void finish_on_main_thread(void *unused) {
    (void)unused;
    callback_finish();
}

/* exit runs its caller's thread_local destructors before any exit handler, and the main thread's run at no other time.
 * So this one comes ahead of every static object's destructor, however late that object was made. */
__attribute__((constructor)) static void watch_main_thread(void) {
    if (gettid() == getpid())
        run_at_thread_exit(finish_on_main_thread, NULL, (void *)&held_library);
}

/* Exit handlers run newest first, and they are all that there is when another thread calls exit. So the handler is
 * registered again after the callback may have made static objects of its own, ever more rarely. */
static void call_program(const devlog_record *const *records, size_t count, void *user) {
    const devlog_callback callback = programs_callback;
    if (callback != NULL)
        callback(records, count, user);
    const uint64_t calls = ++call_count;
    if ((calls & (calls - 1)) == 0 && !exiting)
        (void)atexit(callback_finish);
}

void callback_adopt(struct settings *settings) {
    programs_callback = settings->callback;
    if (settings->callback == NULL)
        return;
    settings->callback = call_program;
    call_count = 0;
    (void)atexit(callback_finish);
}
