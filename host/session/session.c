/* Starts logging, for host code and for each CUDA context. */
#include "session/session.h"

#include "base/descriptors.h"
#include "base/notice.h"
#include "base/own_file.h"
#include "context/modules.h"
#include "context/setup.h"
#include "cuda/build_variant.h"
#include "drain/drain.h"
#include "journal/launches.h"
#include "session/callback.h"
#include "session/exit.h"
#include "session/first_copy.h"
#include "session/inspector.h"
#include "session/listener.h"
#include "session/options.h"
#include "session/rings.h"
#include "session/shutdown.h"
#include "session/state.h"
#include "session/watcher.h"

#include <errno.h>

/* The context that the holder of the session's lock is starting, or NULL. */
static _Atomic(CUcontext) being_started;

/* The id, plus one, of the last context in which starting failed. That failure is reported only once. */
static unsigned long long failed_id;

/* The functions from here to load_driver are called under the session's lock. */
static int start_host(struct settings *settings, enum session_phase phase) {
    if (session.early_level != DEVLOG_LEVEL_DEFAULT)
        settings->level = session.early_level;
    session.early_level = DEVLOG_LEVEL_DEFAULT;
    if (session_is_running())
        shutdown_session(NULL);

    exit_watch();
    callback_adopt(settings);
    struct problem problem;
    const bool opened = rings_open(settings, &session.settings, &problem);
    if (opened)
        session.settings = *settings;
    if (!opened || !drain_start(settings, &problem)) {
        notice("%s", problem.text);
        session.phase = PHASE_STOPPED;
        return DEVLOG_ERROR_SYSTEM;
    }
    context_configure(context_first(), settings);
    watcher_start(settings->stall_ns);
    listener_start();
    session.phase = phase;
    return DEVLOG_OK;
}

static int start_with_options(const devlog_options *options, enum session_phase phase) {
    struct settings settings;
    const int read = options_read(options, &settings);
    session.tried = true;
    const int started = read != DEVLOG_ERROR_VERSION ? start_host(&settings, phase) : read;
    return started != DEVLOG_OK ? started : read;
}

/* What a start in one CUDA context gave. */
struct started {
    struct context *context; /* NULL if it failed. */
    bool is_new;
};

static struct started start_current_context(void) {
    unsigned long long id = 0;
    struct problem problem = {"the GPU didn't answer; call devlog_start before launching a kernel that fills it"};
    struct context *context = context_current();
    if (driver.context_id(NULL, &id) != CUDA_SUCCESS || id + 1 == failed_id || (context != NULL && context->dead))
        return (struct started){0};
    const bool is_new = context == NULL;
    if (is_new) {
        own_file_drop_lock_mappings();
        rings_reclaim_dead();
        const unsigned held = descriptors_hold_standard();
        context = setup_gpu(&session.settings, &problem);
        const bool is_light = session.settings.journal == DEVLOG_JOURNAL_LIGHT;
        context = context != NULL && launches_attach(context, is_light, &problem) ? context_append(context) : NULL;
        descriptors_release(held);
    }
    if (context != NULL && (context->logging || context_configure(context, &session.settings)))
        return (struct started){context, is_new};
    notice("%s. Kernels there won't log", problem.text);
    failed_id = id + 1;
    return (struct started){NULL, is_new && context != NULL};
}

static struct started start_in_context(CUcontext handle) {
    being_started = handle;
    const CUstreamCaptureMode mode = driver_enter(handle);
    const struct started started = start_current_context();
    driver_leave(mode);
    being_started = NULL;
    return started;
}

/* Starts in the context that the CUDA runtime would use on this thread, making it if need be. */
static int start_current_device(struct started *started) {
    static bool said;
    struct problem problem;
    const enum driver_state state = driver_load(&problem);
    if (state == DRIVER_ABSENT)
        return DEVLOG_OK;
    CUcontext handle = NULL;
    unsigned long long id;
    if (state == DRIVER_READY) {
        CUresult result;
        driver.current_context(&handle);
        if (handle == NULL) /* With no context yet, the runtime's current device is 0. */
            result = driver.retain_primary(&handle, 0);
        else if (!driver_error_is_sticky(result = driver.context_id(handle, &id)) && result != CUDA_SUCCESS)
            result = driver.retain_primary(&handle, context_ordinal_of(handle));
        if (result == CUDA_SUCCESS) {
            *started = start_in_context(handle);
            return started->context != NULL ? DEVLOG_OK : DEVLOG_ERROR_CUDA;
        }
        problem_set(&problem, "the current device can't be used (%s); call cudaSetDevice first",
                    driver_error_name(result));
    }
    if (!said)
        notice("%s. Only host code will log", problem.text);
    said = true;
    return DEVLOG_ERROR_CUDA;
}

/* Loading takes the loader's lock, so it is done before the session's lock is taken. */
static void load_driver(void) {
    const unsigned held = descriptors_hold_standard();
    struct problem said_later;
    driver_load(&said_later);
    descriptors_release(held);
}

/* Whether another thread is already doing all that this thread's start would. */
static bool start_is_under_way(void) {
    CUcontext handle = NULL;
    if (session.phase != PHASE_STARTED || being_started == NULL || driver.current_context(&handle) != CUDA_SUCCESS)
        return false;
    const struct context *context = context_current();
    return handle == NULL || handle == being_started || (context != NULL && context->logging);
}

static int start(const devlog_options *options, bool with_gpu, struct started *started) {
    void *library = callback_hold_library(options);
    if (!session_lock("devlog_start didn't wait for logging to start")) {
        callback_release_library(library);
        return start_is_under_way() ? DEVLOG_OK : DEVLOG_ERROR_TIMEOUT;
    }
    const unsigned held = descriptors_hold_standard();
    int status = session.phase == PHASE_EXITED ? DEVLOG_ERROR_STATE : DEVLOG_OK;
    if (session.phase == PHASE_AUTOMATIC && options == NULL)
        session.phase = PHASE_STARTED;
    if (session.phase != PHASE_STARTED && session.phase != PHASE_EXITED) {
        status = start_with_options(options, PHASE_STARTED);
        library = session.phase == PHASE_STARTED ? callback_exchange_library(library) : library;
    }
    if (session.phase == PHASE_STARTED && with_gpu) {
        if (build_variant_wrapped)
            inspector_after_driver_init();
        const int device_status = start_current_device(started);
        status = status != DEVLOG_OK ? status : device_status;
    }
    descriptors_release(held);
    session_unlock();
    callback_release_library(library);
    return status;
}

static enum wrapping (*wrap_driver)(void);
static _Atomic enum wrapping wrapping;

static void wrap_if_asked(const devlog_options *options) {
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    if (build_variant_wrapped || wrap_driver == NULL || !options_ask_for_wrappers(options) ||
        atomic_flag_test_and_set(&tried))
        return;
    const unsigned held = descriptors_hold_standard();
    wrapping = wrap_driver();
    descriptors_release(held);
    build_variant_wrapped = wrapping != WRAPPING_IMPOSSIBLE;
}

void session_offer_wrappers(enum wrapping (*wrap)(void)) {
    wrap_driver = wrap;
    if (first_copy.devlog_start == NULL)
        wrap_if_asked(NULL);
}

int devlog_start(const devlog_options *options) {
    FORWARD(devlog_start, (options));
    if (session_refused_in_callback(__func__))
        return DEVLOG_ERROR_STATE;
    const int saved = errno;
    wrap_if_asked(options);
    /* Once it has wrapped the driver, the library starts on each GPU at its first launch, and so leaves CUDA alone
     * here. A program may still want to fork, or to choose its GPUs. */
    const bool with_gpu = wrapping == WRAPPING_IMPOSSIBLE;
    if (session.phase != PHASE_EXITED && with_gpu)
        load_driver();
    struct started started = {0};
    const int status = start(options, with_gpu, &started);
    if (wrapping == WRAPPED_AFTER_INIT)
        inspector_after_driver_init();
    /* Binding calls the CUDA runtime, which may load libraries, so the session's lock is not held. */
    if (started.context != NULL)
        modules_bind(started.context);
    if (started.is_new)
        exit_watch_ahead_of_cuda();
    errno = saved;
    return status;
}

void session_start_host(void) {
    if (session.phase != PHASE_NEW || !session_lock("logging hasn't started yet"))
        return;
    const unsigned held = descriptors_hold_standard();
    if (session.phase == PHASE_NEW)
        start_with_options(NULL, PHASE_AUTOMATIC);
    descriptors_release(held);
    session_unlock();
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
    if (!session_is_running() || !session_lock("a launch isn't journalled, and its statements may not log"))
        return NULL;
    /* No module is bound here. This may be inside a call of the CUDA runtime, which binding would enter again. */
    const struct started started = session_is_running() ? start_in_context(handle) : (struct started){0};
    session_unlock();
    if (started.is_new)
        exit_watch_ahead_of_cuda();
    return started.context;
}
