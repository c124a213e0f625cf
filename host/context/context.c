/* Lists the contexts, and carries words to and from their control blocks. */
#include "context/context.h"

#include "base/clock.h"
#include "base/loader_lock.h"
#include "context/host_threads.h"

#include <string.h>
#include <sys/mman.h>

static _Atomic(struct context *) contexts;
static struct context *retired;
static atomic_bool explanations_follow;

struct context *context_first(void) {
    return contexts;
}

static bool has_gpu(void) {
    const struct context *host = contexts;
    return host != NULL && host->next != NULL;
}

struct context *context_of_handle(CUcontext handle) {
    unsigned long long id;
    if (handle == NULL || !has_gpu())
        return NULL;
    /* A reset context keeps its handle, so only its id tells it apart. A failed one may give no id. */
    const CUresult result = driver.context_id(handle, &id);
    struct context *found = NULL;
    for (struct context *context = contexts; context != NULL; context = context->next) {
        if (context->ordinal >= 0 &&
            (result == CUDA_SUCCESS ? context->id == id : context->handle == handle && driver_error_is_sticky(result)))
            found = context;
    }
    return found;
}

struct context *context_of_stream(CUstream stream) {
    return has_gpu() ? context_of_handle(driver_context_of(stream)) : NULL;
}

struct context *context_current(void) {
    return context_of_stream(CU_STREAM_LEGACY);
}

bool context_make_event(const struct context *context, CUevent *event) {
    if (*event == NULL) {
        const CUstreamCaptureMode mode = driver_enter(context->handle);
        if (driver.create_event(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
            *event = NULL;
        driver_leave(mode);
    }
    return *event != NULL;
}

int context_ordinal_of(CUcontext handle) {
    const struct context *context = contexts;
    while (context != NULL && context->handle != handle)
        context = context->next;
    return context != NULL ? context->ordinal : 0;
}

bool context_present(struct context *context) {
    unsigned long long id;
    if (context->ordinal < 0 || context->dead)
        return !context->dead;
    const CUresult result = driver.context_id(context->handle, &id);
    if (driver_error_is_sticky(result) || (result == CUDA_SUCCESS && id == context->id))
        return true;
    STATE_STORE(context_state(context)->ending, RING_CONTEXT_GONE);
    context->dead = true;
    return false;
}

static CUresult wait_for_stream(const struct context *context, int64_t timeout_ns) {
    const int64_t start_ns = clock_steady_ns();
    for (;;) {
        const CUresult result = driver.query_stream(context->stream);
        const int64_t waited_ns = clock_steady_ns() - start_ns;
        if (result != CUDA_ERROR_NOT_READY || waited_ns > timeout_ns)
            return result;
        if (waited_ns > NS_PER_MS)
            clock_sleep_ns(100 * NS_PER_US);
    }
}

void context_copy_words(void *to, const void *from, size_t size) {
    if (((uintptr_t)to | (uintptr_t)from | size) % 8 == 0) {
        for (size_t i = 0; i < size / 8; ++i)
            __atomic_store_n((uint64_t *)to + i, __atomic_load_n((const uint64_t *)from + i, __ATOMIC_ACQUIRE),
                             __ATOMIC_RELEASE);
        return;
    }
    for (size_t i = 0; i < size / 4; ++i)
        __atomic_store_n((uint32_t *)to + i, __atomic_load_n((const uint32_t *)from + i, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
}

/* Exactly one of `in` and `out` is given. */
static bool transfer(struct context *context, uint64_t address, const void *in, void *out, size_t size,
                     int64_t timeout_ns) {
    if (context->ordinal < 0) {
        void *shared = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
        context_copy_words(in != NULL ? shared : out, in != NULL ? in : shared, size);
        return true;
    }
    if (!context_present(context) || !lock_unless_loading(&context->transfer_lock))
        return false;
    /* A copy that involves unpinned memory may block, so it goes through the ring's header. */
    char *scratch = context->store.ring->header->scratch;
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    CUresult result = wait_for_stream(context, timeout_ns);
    if (result == CUDA_SUCCESS)
        result = in != NULL ? driver.copy_in(address, memcpy(scratch, in, size), size, context->stream)
                            : driver.copy_out(scratch, address, size, context->stream);
    if (result == CUDA_SUCCESS)
        result = wait_for_stream(context, timeout_ns);
    if (result == CUDA_SUCCESS && out != NULL)
        memcpy(out, scratch, size);
    driver_leave(mode);
    pthread_mutex_unlock(&context->transfer_lock);
    return result == CUDA_SUCCESS;
}

bool context_write(struct context *context, uint64_t address, const void *bytes, size_t size) {
    return transfer(context, address, bytes, NULL, size, CONTEXT_TRANSFER_TIMEOUT_NS);
}

bool context_write_within(struct context *context, uint64_t address, const void *bytes, size_t size,
                          int64_t timeout_ns) {
    return transfer(context, address, bytes, NULL, size, timeout_ns);
}

bool context_read(struct context *context, uint64_t address, void *bytes, size_t size) {
    return transfer(context, address, NULL, bytes, size, CONTEXT_TRANSFER_TIMEOUT_NS);
}

bool context_configure(struct context *context, const struct settings *settings) {
    /* Once nothing drains the ring, a kernel that is still logging must not wait for room. */
    const uint32_t when_full = settings == NULL || settings->overwrite ? DEVLOG_FULL_OVERWRITE : DEVLOG_FULL_WAIT;
    uint64_t ticket;
    bool done = context_write(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_LOG].when_full), &when_full,
                              sizeof when_full);
    if (done && settings != NULL) {
        /* An earlier run may have left the limit far ahead. Writers will ask the drain thread for a new one. */
        done = context_read(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_LOG].ticket), &ticket,
                            sizeof ticket) &&
               context_write(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_LOG].limit),
                             &(uint32_t){(uint32_t)ticket}, 4);
        struct ring_state *state = context_state(context);
        STATE_STORE(state->overwrites, settings->overwrite);
        STATE_STORE(state->ending, RING_OPEN);
        STATE_STORE(state->failures_exact, false);
    }
    if (done && settings != NULL) {
        steering_post(context, settings->level, &settings->filter);
        done = steering_send(context, CONTEXT_TRANSFER_TIMEOUT_NS);
    }
    context->logging = done && settings != NULL;
    if (!context->logging) {
        steering_post(context, DEVLOG_STOPPED, NULL);
        done = done && steering_send(context, CONTEXT_TRANSFER_TIMEOUT_NS);
    }
    return done;
}

uint32_t context_attribute(const struct context *context, CUdevice_attribute which) {
    int value = 0;
    driver.device_attribute(&value, which, context->ordinal);
    return (uint32_t)value;
}

struct context *context_append(struct context *context) {
    _Atomic(struct context *) *link = &contexts;
    while (*link != NULL)
        link = &(*link)->next;
    *link = context;
    return context;
}

static struct context *find_retired(unsigned long long context_id) {
    struct context *old = retired;
    while (old != NULL && (old->ordinal < 0 || old->id != context_id))
        old = old->next;
    return old;
}

const struct context *context_retired_in(unsigned long long context_id) {
    return find_retired(context_id);
}

bool context_has_pinned_predecessor(const struct context *context) {
    const struct context *old = find_retired(context->id);
    return old != NULL && old->drained && !old->reclaimed;
}

void context_release_predecessor(const struct context *context) {
    struct context *old = find_retired(context->id);
    if (!context_has_pinned_predecessor(context))
        return;
    old->reclaimed = true;
    void *overflow = ring_overflow(old->store.ring);
    if (old->overflow != NULL && (overflow == NULL || driver.unregister_memory(old->overflow) == CUDA_SUCCESS))
        munmap(old->overflow, sizeof *old->overflow);
    if ((overflow == NULL || driver.unregister_memory(overflow) == CUDA_SUCCESS) &&
        driver.unregister_memory(old->store.ring->header) == CUDA_SUCCESS)
        store_retire(&old->store);
}

void context_retire_all(void) {
    struct context *last = contexts;
    for (struct context *context = contexts; context != NULL; context = context->next) {
        store_let_go(&context->store);
        last = context;
    }
    if (last == NULL)
        return;
    last->next = retired;
    retired = atomic_exchange(&contexts, NULL);
}

void context_after_fork(void) {
    host_threads_set_control(NULL);
    for (struct context *context = contexts; context != NULL; context = context->next)
        store_leave_to_parent(&context->store);
    context_retire_all();
}

void context_store_error(struct context *context, CUresult result) {
    struct ring_state *state = context_state(context);
    uint32_t none = 0;
    if (!driver_error_is_sticky(result) ||
        !__atomic_compare_exchange_n(&state->error, &none, result, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        return;
    /* If a core dump came first, its start is nearer to the fault. */
    __atomic_compare_exchange_n(&state->error_ns, &(int64_t){0}, clock_wall_ns(), false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    context->dead = true;
}

void context_await_explanations(void) {
    explanations_follow = true;
}

bool context_is_over(const struct context *context) {
    return context->dead && (!explanations_follow || context->explained ||
                             __atomic_load_n(&context_state(context)->error, __ATOMIC_RELAXED) == 0);
}

void context_check_error(struct context *context) {
    if (context->ordinal < 0 || !context_present(context))
        return;
    /* An idle stream gives the sticky error as early as a synchronise does, and the program still sees it too. */
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    context_store_error(context, driver.query_stream(context->stream));
    driver_leave(mode);
}
