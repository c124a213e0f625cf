/* Stops logging: waits a bounded time for kernels to end, and then closes each ring's accounts. */
#include "session/shutdown.h"

#include "base/clock.h"
#include "base/thread.h"
#include "context/failure_counts.h"
#include "drain/drain.h"
#include "journal/gate.h"
#include "journal/launches.h"
#include "ring/failures.h"
#include "ring/reader.h"
#include "session/fault.h"
#include "session/inspector.h"
#include "session/listener.h"
#include "session/rings.h"
#include "session/state.h"
#include "session/watcher.h"

#include <stdlib.h>

#define SILENT_NS (5 * NS_PER_S)   /* How long a kernel that writes nothing is waited for. */
#define LONGEST_NS (10 * NS_PER_S) /* How long any kernel is waited for. */
#define IDLE_TURN_NS (50 * NS_PER_MS)

/* A wait in the driver can't be given a deadline, so a thread of its own makes it, and may be left behind. */
struct waiter {
    struct context *context;
    bool at_exit;
    atomic_bool done;
    atomic_int owners; /* The thread and its starter. The last to let go frees the waiter. */
};

static void release_waiter(struct waiter *waiter) {
    if (waiter != NULL && --waiter->owners == 0)
        free(waiter);
}

/* cuCtxSynchronize breaks any graph capture in the context, even another thread's. cuMemFree also waits for all of the
 * context's streams, and is allowed during a capture, but no thread can launch a kernel meanwhile. So a stop makes
 * neither call, unless it has an old ring to unpin, which waits in the same way. */
static CUresult wait_by_freeing(void) {
    CUdeviceptr memory = 0;
    const CUresult result = driver.allocate(&memory, 1);
    return result == CUDA_SUCCESS ? driver.free_memory(memory) : result;
}

static void *wait_in_driver(void *user) {
    struct waiter *waiter = user;
    const CUstreamCaptureMode mode = driver_enter(waiter->context->handle);
    CUresult result = waiter->at_exit ? driver.synchronize() : wait_by_freeing();
    /* While dumps are on, a wait can succeed after a fault. An exit makes this check later. */
    if (result == CUDA_SUCCESS && !waiter->at_exit && !gate_confirm_health(waiter->context->handle))
        result = inspector_correct_result(result);
    context_store_error(waiter->context, result);
    if (result == CUDA_SUCCESS && !waiter->at_exit)
        context_release_predecessor(waiter->context);
    driver_leave(mode);
    waiter->done = true;
    release_waiter(waiter);
    return NULL;
}

static struct waiter *start_waiter(struct context *context, bool at_exit) {
    struct waiter *waiter = malloc(sizeof *waiter);
    if (waiter != NULL)
        *waiter = (struct waiter){.context = context, .at_exit = at_exit, .owners = 2};
    if (waiter != NULL && thread_start_detached("devlog-wait", wait_in_driver, waiter) == 0)
        return waiter;
    free(waiter);
    return NULL;
}

/* Whether the blocking streams and the journalled ones are idle. It doesn't block. */
static bool known_streams_are_idle(struct context *context) {
    CUstreamCaptureStatus capture;
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    /* The legacy stream waits for all blocking streams. While one of them is capturing, it must not be touched. */
    CUresult result = driver.capture_info(CU_STREAM_LEGACY, &capture, NULL, NULL, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = driver.query_stream(CU_STREAM_LEGACY);
    driver_leave(mode);
    context_check_error(context);
    launches_poll(context);
    return result != CUDA_ERROR_NOT_READY && !launches_in_flight(context);
}

/* Sleeps for a little longer each time. Returns false once the context's kernels have been waited for long enough. */
static bool pause_for_kernels(const struct context *context, int64_t start_ns, int64_t *pause_ns) {
    clock_sleep_ns(*pause_ns);
    *pause_ns += *pause_ns < NS_PER_MS ? *pause_ns : 0;
    const int64_t waited_ns = clock_steady_ns() - start_ns;
    const int64_t silent_ns = clock_wall_ns() - __atomic_load_n(&context_state(context)->moved_ns, __ATOMIC_RELAXED);
    return inspector_is_busy() || (waited_ns <= LONGEST_NS && (waited_ns <= SILENT_NS || silent_ns <= SILENT_NS));
}

static bool wait_for_kernels(struct context *context, bool at_exit, int64_t start_ns) {
    int64_t pause_ns = 20 * NS_PER_US;
    bool in_time = true;
    /* A stop leaves no thread in the driver for a kernel that it can see without one. */
    while (!at_exit && in_time && !known_streams_are_idle(context) && !context->dead)
        in_time = pause_for_kernels(context, start_ns, &pause_ns);
    struct waiter *waiter =
        in_time && (at_exit || context_has_pinned_predecessor(context)) ? start_waiter(context, at_exit) : NULL;
    while (in_time && (waiter != NULL ? !waiter->done : !known_streams_are_idle(context) && !context->dead))
        in_time = pause_for_kernels(context, start_ns, &pause_ns);
    release_waiter(waiter);
    if (in_time && !context->dead)
        launches_poll(context);
    return in_time;
}

struct idle_wait {
    struct context *context; /* The context that is being waited for, or NULL before the first. */
    struct waiter *waiter;
};

bool shutdown_await_idle(bool afresh) {
    static _Thread_local struct idle_wait wait;
    if (afresh) {
        release_waiter(wait.waiter);
        wait = (struct idle_wait){context_first(), NULL};
    }
    const int64_t start_ns = clock_steady_ns();
    for (int64_t pause_ns = 20 * NS_PER_US; wait.context != NULL;) {
        if (wait.waiter == NULL || wait.waiter->done) {
            release_waiter(wait.waiter);
            wait.context = wait.context->next;
            wait.waiter =
                wait.context != NULL && context_present(wait.context) ? start_waiter(wait.context, false) : NULL;
        } else if (clock_steady_ns() - start_ns < IDLE_TURN_NS) {
            pause_for_kernels(wait.context, start_ns, &pause_ns);
        } else {
            return false;
        }
    }
    return true;
}

void shutdown_await_kernels(bool at_exit) {
    static int64_t waited_at_exit_ns;
    const int64_t start_ns = clock_steady_ns() - (at_exit ? waited_at_exit_ns : 0);
    for (struct context *context = context_first()->next; context != NULL; context = context->next) {
        if (context_present(context) && wait_for_kernels(context, at_exit, start_ns))
            STATE_STORE(context_state(context)->ending, context->dead ? context_state(context)->ending : RING_SETTLED);
        else if (!context->dead && at_exit)
            STATE_STORE(context_state(context)->ending, RING_UNSETTLED);
    }
    inspector_wait_for_late_fault();
    /* A second wait keeps a moment, as the program's destructors may have let a kernel end meanwhile. */
    const int64_t waited_ns = clock_steady_ns() - start_ns;
    if (at_exit)
        waited_at_exit_ns = waited_ns < SILENT_NS - NS_PER_S ? waited_ns : SILENT_NS - NS_PER_S;
}

/* Hands the writers' own count to the drain thread, and leaves it in the ring for later readers. */
static void read_ticket(struct context *context) {
    uint64_t ticket;
    if (!context_read(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_LOG].ticket), &ticket, sizeof ticket))
        return;
    context->ticket_read = ticket;
    uint64_t position;
    uint64_t count;
    ticket_widen(context->store.ring, ticket, &position, &count);
    STATE_STORE(context_state(context)->final_position, position);
    STATE_STORE(context_state(context)->final_count, count);
}

bool shutdown_flush(void) {
    if (!drain_flush(RING_HEADER))
        return false;
    bool again = false;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->may_hide_loss && !context->dead) {
            read_ticket(context);
            again = true;
        }
    }
    return !again || drain_flush(RING_HEADER);
}

/* Stops the writers, and delivers what they wrote. Returns false if an output stood still. */
static bool stop_writers(void) {
    STATE_STORE(context_state(context_first())->ending, RING_SETTLED);
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        steering_post(context, DEVLOG_STOPPED, NULL);
        if (!steering_send(context, CONTEXT_TRANSFER_TIMEOUT_NS))
            continue;
        read_ticket(context);
        STATE_STORE(context_state(context)->failures_exact,
                    failure_counts_fetch(context) && context_state(context)->ending == RING_SETTLED);
    }
    const bool delivered = drain_flush(RING_EVERYTHING);
    for (struct context *context = context_first(); context != NULL; context = context->next)
        context_configure(context, NULL);
    return delivered;
}

static bool anything_failed(void) {
    bool failed = false;
    for (const struct context *context = context_first(); context != NULL; context = context->next) {
        struct ring *view = context->reclaimed ? NULL : store_view(&context->store);
        failed |= view != NULL && failures_or_fault(view);
        ring_close(view);
    }
    return failed;
}

void shutdown_session(int *exit_status) {
    listener_stop();
    /* Host threads may log for as long as the kernels do. */
    shutdown_await_kernels(exit_status != NULL);
    const bool flushed = stop_writers();
    if (exit_status != NULL && (*exit_status & 0xff) == 0 && session.settings.strict && anything_failed())
        *exit_status = EXIT_FAILURE;
    /* The exit is noted only now, so that a process that is killed during those waits doesn't seem to have exited. */
    if (exit_status != NULL)
        rings_note_exit(*exit_status);
    watcher_stop();
    /* A stop leaves failures for the program to take, but an error is final. */
    bool failed = false;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        failed |= STATE_LOAD(context_state(context)->error) != 0;
    if (failed || (exit_status != NULL && fault_has_findings()))
        fault_report();
    fault_review_report();
    rings_note_stop(flushed, drain_stop());
    session.phase = PHASE_STOPPED;
}
