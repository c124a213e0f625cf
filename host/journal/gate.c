/* Keeps the program, and the work that it has queued, from getting past a fault while the fault is inspected. */
#include "journal/gate.h"

#include "base/clock.h"
#include "base/notice.h"
#include "journal/launches.h"
#include "journal/stream_ops.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DUMP_ON_EXCEPTION 1 /* CU_COREDUMP_ENABLE_ON_EXCEPTION, which toolkits before 12.1 lack. */

/* Each side stream that is waiting takes up one of the GPU's eight hardware queues. */
#define SIDE_STREAMS 4U
#define PROBE_SPIN_NS (100 * NS_PER_US)
#define PROBE_TIMEOUT_NS (250 * NS_PER_MS)
#define LONE_PROBE_TIMEOUT_NS (20 * NS_PER_S) /* Another process's dump can keep a GPU busy for many seconds. */

/* Gates are never freed, so any thread may walk the list. Two threads may each add one for the same context. */
struct gate {
    struct gate *next;
    CUcontext context;
    unsigned long long context_id;
    uint32_t *page;      /* The gate's word is at its start. The word after it is always 0, and probes wait for that. */
    CUdeviceptr address; /* This is 0 if the page couldn't be pinned. */
    CUstream probes;
    CUstream sides[SIDE_STREAMS];
    _Atomic unsigned long long side_users[SIDE_STREAMS]; /* The id of the stream that each side last served. */
    atomic_bool probe_is_overdue;
    atomic_bool given_up;
    _Atomic CUresult error;
};

static _Atomic(struct gate *) gates;
static atomic_bool enabled;
static atomic_bool in_streams;
static atomic_bool closed;
static atomic_bool kernels_see_host;
static atomic_bool device_is_shared;
static atomic_bool streams_wait_for_host;
static _Atomic uint64_t copies;
static _Atomic(const char *) reason_given_up;
/* Held while the gates reopen, and while a new gate copies `closed`, which could otherwise leave that gate shut for
 * ever. No CUDA call is made under it. */
static pthread_mutex_t reopening = PTHREAD_MUTEX_INITIALIZER;

void gates_enable(bool with_gates) {
    in_streams = with_gates;
    enabled = true;
}

void gates_disable(void) {
    enabled = false;
}

bool gates_are_in_streams(void) {
    return enabled && in_streams;
}

bool gates_are_enabled(void) {
    return enabled;
}

void gate_note_copy(void) {
    ++copies;
}

uint64_t gate_copies_so_far(void) {
    return copies;
}

bool gates_are_closed(void) {
    return closed;
}

bool gate_kernels_see_host(void) {
    return kernels_see_host;
}

void gate_note_shared_memory(bool device_too) {
    kernels_see_host = true;
    if (device_too)
        device_is_shared = true;
}

void gate_note_stream_waits_for_host(void) {
    streams_wait_for_host = true;
}

bool gate_is_needed_for_events(void) {
    return device_is_shared;
}

enum owner { OWNER_UNKNOWN, OWNER_CONTEXT, OWNER_SHARED };

static enum owner owner_of(uint64_t address) {
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0;
    unsigned is_managed = 0;
    if (driver.pointer_attributes(2, wanted, (void *[]){&type, &is_managed}, address) != CUDA_SUCCESS || type == 0)
        return OWNER_UNKNOWN;
    return device_is_shared || type != CU_MEMORYTYPE_DEVICE || is_managed != 0 ? OWNER_SHARED : OWNER_CONTEXT;
}

bool gate_is_needed_for(uint64_t destination) {
    return owner_of(destination) != OWNER_CONTEXT;
}

bool gate_is_shared_address(uint64_t word) {
    return word > UINT16_MAX && owner_of(word) == OWNER_SHARED;
}

static void give_up(struct gate *gate, const char *reason) {
    if (atomic_exchange(&gate->given_up, true))
        return;
    const CUstreamCaptureMode mode = driver_enter(gate->context);
    driver.set_context_dump_setting(DUMP_ON_EXCEPTION, &(bool){false}, &(size_t){sizeof(bool)});
    driver_leave(mode);
    if (atomic_exchange(&reason_given_up, reason) == NULL)
        notice("faults won't be inspected, because %s. The report will still name the launch, but the error may be 719",
               reason);
}

/* The page is this library's own, and not the driver's, so that it can still be written after its context has gone. */
static struct gate *add_gate(CUcontext context, unsigned long long context_id) {
    const size_t bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct gate *gate = malloc(sizeof *gate);
    void *page =
        gate != NULL ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (page == MAP_FAILED) {
        free(gate);
        return NULL;
    }
    *gate = (struct gate){.next = gates, .context = context, .context_id = context_id, .page = page};
    const CUstreamCaptureMode mode = driver_enter(context);
    int sees_pageable = 0;
    CUdevice device = 0;
    driver.context_device(&device);
    driver.device_attribute(&sees_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    if (sees_pageable != 0)
        gate_note_shared_memory(false);
    CUresult result = driver.register_memory(page, bytes, CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE);
    if (result == CUDA_SUCCESS)
        result = driver.create_stream(&gate->probes, CU_STREAM_NON_BLOCKING, 0);
    for (unsigned i = 0; result == CUDA_SUCCESS && in_streams && i < SIDE_STREAMS; ++i)
        result = driver.create_stream(&gate->sides[i], CU_STREAM_NON_BLOCKING, 0);
    if (result == CUDA_SUCCESS)
        result = driver.device_address(&gate->address, page, 0);
    driver_leave(mode);
    pthread_mutex_lock(&reopening);
    while (!atomic_compare_exchange_weak(&gates, &gate->next, gate))
        ;
    if (closed)
        __atomic_store_n(gate->page, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&reopening);
    if (result != CUDA_SUCCESS && !driver_error_is_sticky(result))
        give_up(gate, "the driver gave no pinned memory or no stream for a gate");
    return gate;
}

static struct gate *gate_of(CUcontext context) {
    unsigned long long id;
    if (!enabled || context == NULL || driver.context_id(context, &id) != CUDA_SUCCESS)
        return NULL;
    struct gate *gate = gates;
    while (gate != NULL && gate->context_id != id)
        gate = gate->next;
    gate = gate != NULL ? gate : add_gate(context, id);
    return gate != NULL && !gate->given_up && gate->address != 0 ? gate : NULL;
}

uint64_t gate_address(CUcontext context) {
    const struct gate *gate = in_streams ? gate_of(context) : NULL;
    return gate != NULL ? gate->address : 0;
}

static bool queue_wait(CUstream stream, uint64_t address) {
    struct stream_ops ops;
    ops.count = 0;
    stream_ops_add_gate(&ops, address);
    return stream_ops_queue(&ops, stream);
}

/* Whether the program has no work that could be in a probe's way. */
static bool is_probe_alone(const struct gate *gate) {
    return !streams_wait_for_host && !device_is_shared && launches_have_all_ended(gate->context_id);
}

/* Returns CUDA_ERROR_NOT_READY if the probe hasn't come through. */
static CUresult await_probe(const struct gate *gate, CUevent event) {
    const int64_t start_ns = clock_steady_ns();
    for (;;) {
        const CUresult result = driver.query_event(event);
        const int64_t waited_ns = clock_steady_ns() - start_ns;
        if (result != CUDA_ERROR_NOT_READY || closed)
            return result;
        if (waited_ns > LONE_PROBE_TIMEOUT_NS)
            gate_note_stream_waits_for_host(); /* Something that devlog can't see is in the way. */
        if (waited_ns > PROBE_TIMEOUT_NS && !is_probe_alone(gate))
            return result;
        if (waited_ns > PROBE_SPIN_NS)
            clock_sleep_ns((waited_ns < PROBE_TIMEOUT_NS ? waited_ns : PROBE_TIMEOUT_NS) / 16);
    }
}

/* A probe can also be stuck behind the program's own work, which may be waiting for this very thread. If there is such
 * work, and no dump has begun by the timeout, that is taken to be the cause. Nobody then waits for a probe again until
 * that one is through, or that work has ended. */
static bool probe(struct gate *gate) {
    const CUstreamCaptureMode mode = driver_enter(gate->context);
    CUevent event = NULL;
    CUresult result =
        gate->probe_is_overdue && !is_probe_alone(gate) ? driver.query_stream(gate->probes) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        result = driver.create_event(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        queue_wait(gate->probes, gate->address + sizeof *gate->page);
        driver.record_event(event, gate->probes);
        result = await_probe(gate, event);
        driver.destroy_event(event);
    }
    gate->probe_is_overdue = result == CUDA_ERROR_NOT_READY;
    driver_leave(mode);
    /* A whole inspection may have passed since the driver answered. It sets `error` before it clears `closed`. */
    return !closed && gate->error == CUDA_SUCCESS && !driver_error_is_sticky(result);
}

bool gate_confirm_health(CUcontext context) {
    if (closed)
        return false;
    struct gate *gate = gate_of(context);
    return gate != NULL ? probe(gate) : !enabled || gate_error_of(context) == CUDA_SUCCESS;
}

/* A side stream makes each stream that it serves wait for those that it served before. So a stream gets the side that
 * it had last, or else an idle one, and shares only when all are busy. */
static CUstream choose_side(struct gate *gate, CUstream stream) {
    unsigned long long id = 0;
    driver.stream_id(stream, &id);
    unsigned side = 0;
    while (side < SIDE_STREAMS && gate->side_users[side] != id)
        ++side;
    for (unsigned i = 0; side == SIDE_STREAMS && i < SIDE_STREAMS; ++i)
        side = driver.query_stream(gate->sides[i]) == CUDA_SUCCESS ? i : side;
    side = side < SIDE_STREAMS ? side : SIDE_STREAMS - 1;
    gate->side_users[side] = id;
    return gate->sides[side];
}

void gate_stream(CUstream stream) {
    CUstreamCaptureStatus capture;
    if (!enabled || !in_streams || driver.capture_info(stream, &capture, NULL, NULL, NULL, NULL) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return;
    struct gate *gate = gate_of(driver_context_of(stream));
    CUevent event = NULL;
    if (gate == NULL)
        return;
    const CUstreamCaptureMode mode = driver_enter(gate->context);
    const CUresult created = driver.create_event(&event, CU_EVENT_DISABLE_TIMING);
    driver_leave(mode);
    if (created != CUDA_SUCCESS) {
        queue_wait(stream, gate->address);
        return;
    }
    /* A default stream is the calling thread's own, so its context stays current from here on. */
    CUstreamCaptureMode relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.exchange_capture_mode(&relaxed);
    driver.record_event(event, stream);
    /* An idle stream has nothing to wait for. It may be the one that will end the others' kernels, so it takes no side.
     */
    if (driver.query_event(event) != CUDA_SUCCESS || !probe(gate)) {
        CUstream side = choose_side(gate, stream);
        driver.wait_for_event(side, event, 0);
        queue_wait(side, gate->address);
        driver.record_event(event, side);
        driver.wait_for_event(stream, event, 0);
    }
    driver.destroy_event(event);
    driver.exchange_capture_mode(&relaxed);
}

void gate_give_up(const char *reason) {
    struct gate *gate = gates_are_in_streams() ? gate_of(driver_context_of(CU_STREAM_LEGACY)) : NULL;
    if (gate != NULL)
        give_up(gate, reason);
}

const char *gate_reason_given_up(void) {
    return reason_given_up;
}

void gates_close(void) {
    closed = true;
    for (const struct gate *gate = gates; gate != NULL; gate = gate->next)
        __atomic_store_n(gate->page, 1, __ATOMIC_SEQ_CST);
}

/* A context that has been reset keeps its handle, but gets a new id. Its old gate's stream is gone too. */
static bool is_gone(const struct gate *gate) {
    unsigned long long id;
    const CUresult result = driver.context_id(gate->context, &id);
    return result == CUDA_SUCCESS ? id != gate->context_id : !driver_error_is_sticky(result);
}

static CUresult check(struct gate *gate) {
    unsigned long long id;
    CUresult result = driver.context_id(gate->context, &id);
    if (result == CUDA_SUCCESS && id == gate->context_id && gate->probes != NULL) {
        const CUstreamCaptureMode mode = driver_enter(gate->context);
        result = driver.query_stream(gate->probes);
        driver_leave(mode);
    }
    return driver_error_is_sticky(result) ? result : CUDA_SUCCESS;
}

CUresult gate_error_of(CUcontext context) {
    struct gate *gate = gates;
    while (gate != NULL && gate->context != context)
        gate = gate->next;
    return gate != NULL ? check(gate) : CUDA_SUCCESS;
}

bool gates_await_error(int64_t deadline_ns, bool may_be_gone) {
    for (bool any_left = true; (any_left || !may_be_gone) && clock_steady_ns() < deadline_ns;
         clock_sleep_ns(NS_PER_MS)) {
        bool failed = false;
        any_left = false;
        for (struct gate *gate = gates; gate != NULL; gate = gate->next) {
            if (gate->error != CUDA_SUCCESS || (may_be_gone && is_gone(gate)))
                continue;
            any_left = true;
            failed |= (gate->error = check(gate)) != CUDA_SUCCESS;
        }
        if (failed)
            return true;
    }
    return false;
}

void gates_reopen(void) {
    pthread_mutex_lock(&reopening);
    for (const struct gate *gate = gates; gate != NULL; gate = gate->next) {
        if (gate->error == CUDA_SUCCESS)
            __atomic_store_n(gate->page, 0, __ATOMIC_SEQ_CST);
    }
    closed = false;
    pthread_mutex_unlock(&reopening);
}

void gates_after_fork(void) {
    gates = NULL;
    enabled = false;
    closed = false;
    pthread_mutex_init(&reopening, NULL);
}
