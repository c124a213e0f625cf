/* Ends logging when the process exits, forks, or replaces its program. */
#include "session/exit.h"

#include "base/loader_lock.h"
#include "base/notice.h"
#include "base/own_file.h"
#include "base/thread.h"
#include "context/modules.h"
#include "drain/drain.h"
#include "journal/gate.h"
#include "process/process_dir.h"
#include "session/fault.h"
#include "session/inspector.h"
#include "session/listener.h"
#include "session/rings.h"
#include "session/shutdown.h"
#include "session/state.h"
#include "session/watcher.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_STATUS (-1)

static atomic_int quick_status = NO_STATUS;

/* The state in this process's host ring, or NULL if it has none. A child of vfork sees its parent's ring. */
static struct ring_state *own_state(void) {
    const struct context *host = context_first();
    return host != NULL && host->store.ring->identity.pid == getpid() ? context_state(host) : NULL;
}

static void at_exit(int status, void *unused) {
    (void)unused;
    if (!session_lock_for_exit()) {
        if (own_state() != NULL)
            rings_note_exit(status);
        return;
    }
    const int given = status;
    if (own_state() != NULL && session.phase != PHASE_EXITED) {
        /* This is done after a stop too, since a fault can surface late. */
        shutdown_session(&status);
        rings_close((status & 0xff) == 0);
    } else if (!session.tried && session.phase == PHASE_NEW && modules_added() > 0) {
        notice(
            "this program holds statements, but logging never started; call devlog_start(NULL), or use `devlog run`. "
            "Until then, a failed DEVLOG_ASSERT in a kernel shows only as a launch failure");
    }
    session.phase = PHASE_EXITED;
    session_unlock();
    if (status != given) {
        notice("the exit status is 1, not 0, because DEVLOG_STRICT is set");
        /* glibc lets a handler call exit again. It goes on with the remaining handlers, and flushes the streams. */
        exit(status);
    }
}

/* Delivers the last records, and only then sets `word`, so that a process that is killed during the wait is seen to be
 * killed. `success` says whether the way of leaving is itself no cause to keep the rings. */
static void leave(struct ring_state *state, uint32_t *word, bool success) {
    const int saved = errno;
    const bool live = session_is_running();
    const bool can_wait = live && !drain_is_this_thread();
    bool delivered = !live || (can_wait && watcher_deliver());
    __atomic_store_n(word, true, __ATOMIC_RELEASE);
    /* A second round puts that word in the archive, and marks the archive as whole. */
    if (can_wait && delivered && session.settings.file[0] != '\0')
        delivered = watcher_deliver();
    if (session.phase != PHASE_EXITED)
        STATE_STORE(state->clean, success && delivered && rings_show_nothing());
    errno = saved;
}

void exit_without_handlers(int status) {
    struct ring_state *state = own_state();
    if (state == NULL)
        return;
    STATE_STORE(state->exit_status, status & 0xff);
    leave(state, &state->exited, (status & 0xff) == 0);
}

void exit_note_quick_status(int status) {
    quick_status = status & 0xff;
}

static void on_quick_exit(void) {
    struct ring_state *state = own_state();
    if (quick_status != NO_STATUS)
        exit_without_handlers(quick_status);
    else if (state != NULL)
        leave(state, &state->detached, false);
}

void exit_before_exec(void) {
    struct ring_state *state = own_state();
    if (state != NULL && session.phase != PHASE_EXITED)
        leave(state, &state->replaced, true);
}

void exit_after_failed_exec(void) {
    struct ring_state *state = own_state();
    if (state != NULL && session.phase != PHASE_EXITED) {
        STATE_STORE(state->clean, false);
        STATE_STORE(state->replaced, false);
    }
}

static int is_driver(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    return strstr(object->dlpi_name, "libcuda.so") != NULL;
}

/* The program may be using the driver although devlog has no context yet. */
static void before_fork(void) {
    if (context_first() != NULL && dl_iterate_phdr(is_driver, NULL) != 0)
        own_file_drop_lock_mappings();
}

/* The child has none of the threads, and must not write to its parent's rings. */
static void in_forked_child(void) {
    const int saved = errno;
    if (context_first() != NULL)
        process_dir_close(false);
    thread_after_fork();
    loader_lock_after_fork();
    drain_after_fork();
    watcher_after_fork();
    listener_after_fork();
    fault_after_fork();
    inspector_after_fork();
    modules_after_fork();
    gates_after_fork();
    context_after_fork();
    session_after_fork();
    errno = saved;
}

static void register_handlers(void) {
    pthread_atfork(before_fork, NULL, in_forked_child);
    on_exit(at_exit, NULL);
    (void)at_quick_exit(on_quick_exit);
}

void exit_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

void exit_watch_ahead_of_cuda(void) {
    on_exit(at_exit, NULL);
}
