/* Waits for kernels to end, and closes each ring's accounts. */
#include "session/shutdown.h"

#include "base/clock.h"
#include "base/pool.h"
#include "context/failure_counts.h"
#include "drain/drain.h"
#include "journal/launches.h"
#include "ring/reader.h"
#include "session/fault.h"

#include <stdlib.h>

#define SILENT_NS (5 * NS_PER_S)   /* How long a kernel that shows nothing is waited for, */
#define LONGEST_NS (10 * NS_PER_S) /* and any kernel. */
#define QUIET_TIMEOUT_NS (2 * NS_PER_S)

struct waiter {
    struct context *context;
    atomic_bool done;
};

static void *synchronize(void *user) {
    struct waiter *waiter = user;
    const CUstreamCaptureMode mode = driver_enter(waiter->context->handle);
    context_store_error(waiter->context, driver.synchronize());
    driver_leave(mode);
    waiter->done = true;
    return NULL;
}

/* A synchronise can't be given a deadline, so a thread of its own makes it, and may be left behind. */
static struct waiter *start_waiter(struct context *context, pthread_t *thread) {
    struct waiter *waiter = malloc(sizeof *waiter);
    if (waiter != NULL)
        *waiter = (struct waiter){.context = context};
    if (waiter != NULL && thread_start(thread, "devlog-exit", synchronize, waiter) == 0)
        return waiter;
    free(waiter);
    return NULL;
}

static bool looks_idle(struct context *context) {
    CUstreamCaptureStatus capture;
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    /* The legacy stream waits for all blocking streams. While one of them is capturing, it must not be touched. */
    CUresult result = driver.capture_info(CU_STREAM_LEGACY, &capture, NULL, NULL, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = driver.query_stream(CU_STREAM_LEGACY);
    driver_leave(mode);
    context_check_error(context);
    return result != CUDA_ERROR_NOT_READY && !launches_in_flight(context);
}

static bool wait_for_kernels(struct context *context, bool at_exit, int64_t start_ns) {
    pthread_t thread;
    struct waiter *waiter = at_exit ? start_waiter(context, &thread) : NULL;
    for (int64_t pause_ns = 20 * NS_PER_US; waiter != NULL ? !waiter->done : !looks_idle(context) && !context->dead;) {
        const int64_t waited_ns = clock_steady_ns() - start_ns;
        const int64_t silent_ns =
            clock_wall_ns() - __atomic_load_n(&context_state(context)->moved_ns, __ATOMIC_RELAXED);
        if (waited_ns > LONGEST_NS || (waited_ns > SILENT_NS && silent_ns > SILENT_NS))
            return false; // NOLINT(clang-analyzer-unix.Malloc): its thread still has the waiter
        clock_sleep_ns(pause_ns);
        pause_ns += pause_ns < NS_PER_MS ? pause_ns : 0;
    }
    if (waiter != NULL)
        pthread_join(thread, NULL);
    free(waiter);
    return true;
}

/* Hands the writers' own count to the drain thread, and leaves it in the ring for later readers. */
static void read_ticket(struct context *context) {
    uint64_t ticket;
    if (!context_read(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_LOG].ticket), &ticket, sizeof ticket))
        return;
    context->ticket_read = ticket;
    struct ring_state *state = context_state(context);
    ticket_widen(context->store.ring, ticket, &state->final_position, &state->final_count);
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

static uint64_t sum_of_last_moves(void) {
    uint64_t sum = 0;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        sum += (uint64_t)__atomic_load_n(&context_state(context)->moved_ns, __ATOMIC_RELAXED);
    return sum;
}

bool shutdown_await_quiet(void) {
    const int64_t *turn_ns = &context_state(context_first())->alive_ns;
    const int64_t deadline_ns = clock_steady_ns() + QUIET_TIMEOUT_NS;
    /* Of three turns' ends, only the second is sure to have begun since, and to have noted all its rings. */
    for (unsigned quiet_turns = 0; quiet_turns < 3;) {
        const uint64_t moves = sum_of_last_moves();
        const int64_t seen_ns = __atomic_load_n(turn_ns, __ATOMIC_RELAXED);
        do {
            if (clock_steady_ns() > deadline_ns)
                return false;
            clock_sleep_ns(NS_PER_MS);
        } while (__atomic_load_n(turn_ns, __ATOMIC_RELAXED) == seen_ns);
        quiet_turns = sum_of_last_moves() == moves ? quiet_turns + 1 : 0;
    }
    return true;
}

bool shutdown_contexts(bool at_exit) {
    const int64_t start_ns = clock_steady_ns();
    /* The host goes last, so that its threads can log for as long as the kernels do. */
    for (struct context *context = context_first()->next; context != NULL; context = context->next) {
        if (context_present(context) && wait_for_kernels(context, at_exit, start_ns))
            context_state(context)->ending = context->dead ? context_state(context)->ending : RING_SETTLED;
        else if (!context->dead && at_exit)
            context_state(context)->ending = RING_UNSETTLED;
    }
    context_state(context_first())->ending = RING_SETTLED;

    for (struct context *context = context_first(); context != NULL; context = context->next) {
        const uint32_t stopped = DEVLOG_STOPPED;
        if (!context_write(context, CONTROL_ADDRESS(context, level), &stopped, sizeof stopped))
            continue;
        read_ticket(context);
        context_state(context)->failures_exact =
            failure_counts_fetch(context) && context_state(context)->ending == RING_SETTLED;
    }
    const bool delivered = drain_flush(RING_EVERYTHING);
    for (struct context *context = context_first(); context != NULL; context = context->next)
        context_configure(context, NULL);
    return delivered;
}
