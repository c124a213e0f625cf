/* Loads the CUDA driver. */
#include "cuda/driver.h"

#include "cuda/build_variant.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

struct driver driver;
void *(*_Atomic driver_unwrap)(void *found);

/* What one thread's loading found. */
struct attempt {
    struct driver functions;
    CUresult started;
    struct problem trouble;
};

static bool find(struct attempt *attempt, void *handle, const char *symbol, void *member) {
    void *function = build_variant_dlsym(handle, symbol);
    function = driver_unwrap != NULL ? driver_unwrap(function) : function;
    memcpy(member, &function, sizeof function);
    if (function != NULL)
        return true;
    (void)dlerror();
    return problem_set(&attempt->trouble, "the CUDA driver has no %s; upgrade it to one for CUDA 12.4 or later",
                       symbol);
}

static enum driver_state load(struct attempt *attempt) {
    void *handle = dlopen(DRIVER_FILE_NAME, RTLD_NOW);
    if (handle == NULL)
        (void)dlerror(); /* Otherwise the program would take this error for its own. */
    if (handle == NULL || !find(attempt, handle, "cuInit", &attempt->functions.init))
        return DRIVER_ABSENT;
    const CUresult result = attempt->functions.init(0);
    if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
        return DRIVER_ABSENT;
#define DRIVER_FIND(member, symbol, parameters) &&find(attempt, handle, #symbol, &attempt->functions.member)
    if (!(true DRIVER_FUNCTIONS(DRIVER_FIND)))
        return DRIVER_BROKEN;
    struct attempt optional;
#define DRIVER_TRY(member, symbol, parameters) find(&optional, handle, #symbol, &attempt->functions.member);
    DRIVER_OPTIONAL_FUNCTIONS(DRIVER_TRY)
    attempt->started = result;
    return result == CUDA_SUCCESS ? DRIVER_READY : DRIVER_BROKEN;
}

/* This doesn't use pthread_once. A constructor would wait in that, holding the loader's lock, for a thread that needs
 * the lock. So several threads may load the driver at once, and the first to finish publishes what it found. */
enum driver_state driver_load(struct problem *problem) {
    static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool loaded;
    static enum driver_state state;
    static struct problem trouble;
    if (!loaded) {
        struct attempt attempt = {0};
        const enum driver_state found = load(&attempt);
        pthread_mutex_lock(&publishing);
        if (!loaded) {
            driver = attempt.functions;
            state = found;
            trouble = attempt.trouble;
            if (attempt.started != CUDA_SUCCESS)
                problem_set(&trouble, "the CUDA driver failed to start (%s); see whether nvidia-smi works",
                            driver_error_name(attempt.started));
            loaded = true;
        }
        pthread_mutex_unlock(&publishing);
    }
    if (state == DRIVER_BROKEN)
        *problem = trouble;
    return state;
}

const char *driver_error_name(CUresult error) {
    const char *name = NULL;
    return driver.error_name(error, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

bool driver_error_is_sticky(CUresult error) {
    /* They are given by number, since older toolkits lack the names of 226 (a contained error) and 721 (leaked tensor
     * memory). */
    static const int sticky[] = {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < sizeof sticky / sizeof *sticky; ++i) {
        if ((int)error == sticky[i])
            return true;
    }
    return false;
}

/* A bit for each open driver_enter, the innermost lowest, says whether its push succeeded. After a push that failed, a
 * pop would take away the program's own context. */
static _Thread_local unsigned pushed;

CUstreamCaptureMode driver_enter(CUcontext context) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    pushed = pushed << 1 | (driver.push_context(context) == CUDA_SUCCESS);
    driver.exchange_capture_mode(&mode);
    return mode;
}

void driver_leave(CUstreamCaptureMode mode) {
    CUcontext context;
    driver.exchange_capture_mode(&mode);
    if ((pushed & 1) != 0)
        driver.pop_context(&context);
    pushed >>= 1;
}

static CUresult ask_context_of(CUstream stream, CUcontext *context) {
    void *green;
    return driver.stream_contexts != NULL ? driver.stream_contexts(stream, context, &green)
                                          : driver.stream_context(stream, context);
}

/* Asking about the legacy stream would break a capture, so this asks about a new stream, once for each context. */
static CUcontext primary_of_current(CUcontext current) {
    static _Thread_local unsigned long long known_id;
    static _Thread_local CUcontext known;
    unsigned long long id;
    CUstream stream;
    if (driver.context_id(current, &id) != CUDA_SUCCESS)
        return current;
    if (known == NULL || known_id != id) {
        known = current;
        known_id = id;
        if (driver.create_stream(&stream, CU_STREAM_NON_BLOCKING, 0) == CUDA_SUCCESS) {
            ask_context_of(stream, &known);
            driver.destroy_stream(stream);
        }
    }
    return known;
}

CUcontext driver_context_of(CUstream stream) {
    CUcontext context = NULL;
    const bool is_default = stream == NULL || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    /* A context that has failed or been reset answers nothing about its streams. */
    if (!is_default && ask_context_of(stream, &context) == CUDA_SUCCESS)
        return context;
    return driver.current_context(&context) == CUDA_SUCCESS && context != NULL ? primary_of_current(context) : NULL;
}
