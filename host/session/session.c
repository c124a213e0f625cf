/* The life of logging in one process, and the public functions that steer it. */
#include "session/session.h"

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/notice.h"
#include "context/failure_counts.h"
#include "context/modules.h"
#include "context/setup.h"
#include "drain/drain.h"
#include "journal/launches.h"
#include "process/process_dir.h"
#include "session/accessors.h"
#include "session/fault.h"
#include "session/options.h"
#include "session/rings.h"
#include "session/shutdown.h"
#include "session/watcher.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_TIMEOUT_NS (25 * NS_PER_S) /* Longer than another thread's stop can take. */

enum phase {
    PHASE_NEW,
    PHASE_BY_ITSELF, /* The preloaded library started it, so the program's own options are still to come. */
    PHASE_STARTED,
    PHASE_STOPPED,
    PHASE_EXITED
};

static struct {
    pthread_mutex_t lock;
    _Atomic enum phase phase;
    struct settings settings;
    int program_errno;
    bool tried;
    _Atomic unsigned long long failed; /* A context where starting failed, which is said only once. */
    devlog_level early_level;          /* Set before the start. */
} session = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) {
    pthread_mutex_lock(&session.lock);
    session.program_errno = errno;
}

static void unlock(void) {
    errno = session.program_errno;
    pthread_mutex_unlock(&session.lock);
}

static bool is_running(void) {
    return session.phase == PHASE_BY_ITSELF || session.phase == PHASE_STARTED;
}

/* The drain thread would wait for itself. */
static bool refused_in_callback(const char *function) {
    if (drain_is_this_thread())
        notice("%s can't be called from the record callback; call it from another thread", function);
    return drain_is_this_thread();
}

/* A child of vfork sees its parent's. */
static bool has_own_rings(void) {
    const struct context *host = context_first();
    return host != NULL && host->store.ring->identity.pid == getpid();
}

static void note_exit(int status) {
    if (!has_own_rings())
        return;
    context_state(context_first())->exit_status = status & 0xff;
    __atomic_store_n(&context_state(context_first())->exited, true, __ATOMIC_RELEASE);
}

/* `status` is NULL unless the process is exiting. */
static void stop(const int *status) {
    const bool at_exit = status != NULL;
    const bool flushed = shutdown_contexts(at_exit);
    /* Only now, so that a process that is killed during that wait doesn't seem to have exited. */
    if (at_exit)
        note_exit(*status);
    watcher_stop();
    /* A stop leaves failures for the program to take, but an error is final. */
    bool failed = false;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        failed |= context_state(context)->error != 0;
    if (failed || (at_exit && fault_has_findings()))
        fault_report();
    rings_note_stop(flushed, drain_stop());
    session.phase = PHASE_STOPPED;
}

void session_leave(int status) {
    /* An archive is left cut, and without the records that it hadn't yet written. */
    if (has_own_rings() && session.phase != PHASE_EXITED)
        context_state(context_first())->clean =
            rings_were_delivered() &&
            (!is_running() || (!drain_is_this_thread() && shutdown_await_quiet() && session.settings.file[0] == '\0'));
    note_exit(status);
}

static void at_exit(int status, void *unused) {
    (void)unused;
    /* The lock's holder may be stuck in the driver behind a hung kernel, or be this thread, in a signal handler. */
    const struct timespec until = clock_timespec(clock_wall_ns() + EXIT_TIMEOUT_NS);
    if (drain_is_this_thread() || pthread_mutex_timedlock(&session.lock, &until) != 0) {
        note_exit(status);
        return;
    }
    session.program_errno = errno;
    if (context_first() != NULL && session.phase != PHASE_EXITED) {
        /* After a stop too, since a fault surfaces late. */
        stop(&status);
        rings_close((status & 0xff) == 0);
    } else if (!session.tried && session.phase == PHASE_NEW && modules_added() > 0) {
        notice(
            "this program holds statements, but logging never started; call devlog_start(NULL), or use `devlog run`");
    }
    session.phase = PHASE_EXITED;
    unlock();
}

/* The child has none of the threads, and must not write to its parent's rings. It may start afresh. */
static void in_forked_child(void) {
    if (context_first() != NULL)
        process_dir_close(false);
    drain_after_fork();
    watcher_after_fork();
    fault_after_fork();
    modules_after_fork();
    context_after_fork();
    pthread_mutex_init(&session.lock, NULL);
    session.phase = session.phase == PHASE_EXITED ? PHASE_EXITED : PHASE_NEW;
    session.tried = true;
}

static void register_handlers(void) {
    pthread_atfork(NULL, NULL, in_forked_child);
    on_exit(at_exit, NULL);
}

void session_watch_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

static int start_host(const devlog_options *options, enum phase phase) {
    struct settings settings;
    const int status = options_read(options, &settings);
    session.tried = true;
    if (status == DEVLOG_ERROR_VERSION)
        return status;
    if (session.early_level != DEVLOG_LEVEL_DEFAULT)
        settings.level = session.early_level;
    session.early_level = DEVLOG_LEVEL_DEFAULT;
    if (is_running())
        stop(NULL);

    session_watch_exit();
    struct problem problem;
    const bool opened = rings_open(&settings, &session.settings, &problem);
    if (opened)
        session.settings = settings;
    if (!opened || !drain_start(&settings, &problem)) {
        notice("%s", problem.text);
        session.phase = PHASE_STOPPED;
        return DEVLOG_ERROR_SYSTEM;
    }
    context_configure(context_first(), &settings);
    if (settings.stall_ns != 0)
        watcher_start(settings.stall_ns);
    session.phase = phase;
    return status;
}

/* For the current context. */
static int start_context(bool bind) {
    unsigned long long id = 0;
    struct problem problem = {"the GPU didn't answer; call devlog_start before launching a kernel that fills it"};
    struct context *context = context_current();
    if (driver.context_id(NULL, &id) != CUDA_SUCCESS || id + 1 == session.failed || (context != NULL && context->dead))
        return DEVLOG_ERROR_CUDA;
    if (context == NULL) {
        rings_reclaim_dead();
        const unsigned held = descriptors_hold_standard();
        context = setup_gpu(&session.settings, &problem);
        context = context != NULL && launches_attach(context, &problem) ? context_append(context) : NULL;
        descriptors_release(held);
    }
    if (context == NULL || (!context->logging && !context_configure(context, &session.settings))) {
        notice("%s. Kernels there won't log", problem.text);
        session.failed = id + 1;
        return DEVLOG_ERROR_CUDA;
    }
    if (bind)
        modules_bind(context);
    watcher_start(session.settings.stall_ns);
    return DEVLOG_OK;
}

static int start_in_context(CUcontext handle, bool bind) {
    const struct context *before = context_first();
    while (before->next != NULL)
        before = before->next;
    const CUstreamCaptureMode mode = driver_enter(handle);
    const int status = start_context(bind);
    driver_leave(mode);
    /* Handlers run last first, and this one needs CUDA, whose own were registered by the calls above at the latest. */
    if (before->next != NULL)
        on_exit(at_exit, NULL);
    return status;
}

static int start_current_device(void) {
    static bool said;
    struct problem problem;
    const enum driver_state state = driver_load(&problem);
    if (state == DRIVER_ABSENT)
        return DEVLOG_OK;
    /* With no context yet, the runtime's current device is 0. */
    CUcontext handle = NULL;
    unsigned long long id;
    if (state == DRIVER_READY) {
        CUresult result;
        driver.current_context(&handle);
        if (handle == NULL)
            result = driver.retain_primary(&handle, 0);
        else if (!driver_error_is_sticky(result = driver.context_id(handle, &id)) && result != CUDA_SUCCESS)
            result = driver.retain_primary(&handle, context_ordinal_of(handle));
        if (result == CUDA_SUCCESS)
            return start_in_context(handle, true);
        problem_set(&problem, "the current device can't be used (%s); call cudaSetDevice first",
                    driver_error_name(result));
    }
    if (!said)
        notice("%s. Only host code will log", problem.text);
    said = true;
    return DEVLOG_ERROR_CUDA;
}

/* Ahead of the session's lock, for which a constructor may be waiting under the loader's. */
static void load_driver(void) {
    const int saved = errno;
    const unsigned held = descriptors_hold_standard();
    struct problem said_later;
    driver_load(&said_later);
    descriptors_release(held);
    errno = saved;
}

int devlog_start(const devlog_options *options) {
    if (refused_in_callback(__func__))
        return DEVLOG_ERROR_STATE;
    if (session.phase != PHASE_EXITED)
        load_driver();
    lock();
    const unsigned held = descriptors_hold_standard();
    int status = session.phase == PHASE_EXITED ? DEVLOG_ERROR_STATE : DEVLOG_OK;
    if (session.phase == PHASE_BY_ITSELF && options == NULL)
        session.phase = PHASE_STARTED;
    if (session.phase != PHASE_STARTED && session.phase != PHASE_EXITED)
        status = start_host(options, PHASE_STARTED);
    if (session.phase == PHASE_STARTED) {
        const int device_status = start_current_device();
        status = status != DEVLOG_OK ? status : device_status;
    }
    descriptors_release(held);
    unlock();
    return status;
}

void session_start_host(void) {
    if (session.phase != PHASE_NEW)
        return;
    lock();
    const unsigned held = descriptors_hold_standard();
    if (session.phase == PHASE_NEW)
        start_host(NULL, PHASE_BY_ITSELF);
    descriptors_release(held);
    unlock();
}

struct context *session_start_context(void) {
    struct context *context = context_current();
    if (context != NULL && (context->logging || context->dead))
        return context;

    struct problem ignored;
    CUcontext handle = NULL;
    if (driver_load(&ignored) != DRIVER_READY || driver.current_context(&handle) != CUDA_SUCCESS || handle == NULL)
        return NULL;
    session_start_host();
    if (!is_running())
        return NULL;
    lock();
    /* This may be inside a call of the CUDA runtime, which binding through the runtime would enter again. */
    context = is_running() && start_in_context(handle, false) == DEVLOG_OK ? context_current() : NULL;
    unlock();
    return context;
}

void devlog_stop(void) {
    if (refused_in_callback(__func__))
        return;
    lock();
    if (is_running())
        stop(NULL);
    unlock();
}

int devlog_flush(void) {
    if (refused_in_callback(__func__))
        return DEVLOG_ERROR_STATE;
    if (!is_running() || shutdown_flush())
        return DEVLOG_OK;
    notice("devlog_flush gave up, because stderr or the callback has taken nothing for seconds; unblock it");
    return DEVLOG_ERROR_TIMEOUT;
}

void devlog_set_level(devlog_level level) {
    if (refused_in_callback(__func__))
        return;
    const uint32_t word = level == DEVLOG_LEVEL_DEFAULT        ? DEVLOG_LEVEL_INFO
                          : (unsigned)level < DEVLOG_LEVEL_OFF ? level
                                                               : DEVLOG_LEVEL_OFF;
    lock();
    session.settings.level = (devlog_level)word;
    session.early_level = session.phase == PHASE_STARTED ? DEVLOG_LEVEL_DEFAULT : (devlog_level)word;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->logging)
            context_write(context, CONTROL_ADDRESS(context, level), &word, sizeof word);
    }
    unlock();
}

size_t devlog_take_failures(devlog_callback each, void *user) {
    if (refused_in_callback(__func__))
        return 0;
    size_t count = 0;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        lock();
        struct ring *taken = context->reclaimed ? NULL : failure_counts_take(context);
        unlock();
        /* With no lock held, since `each` may well exit or throw. */
        count += accessors_hand_over_failures(taken, each, user);
    }
    return count;
}
