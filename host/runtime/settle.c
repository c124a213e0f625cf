/* Waits for kernels to end, and closes each ring's accounts. */
#include "runtime/settle.h"

#include "base/clock.h"
#include "base/pool.h"
#include "ring/reader.h"
#include "runtime/drain.h"
#include "runtime/launches.h"
#include "runtime/tallies.h"
#include "runtime/verdict.h"

#include <stdlib.h>

#define SILENT_NS (5 * NS_PER_S)   /* How long a kernel that shows nothing is waited for, */
#define LONGEST_NS (10 * NS_PER_S) /* and any kernel. */
#define QUIET_PATIENCE_NS (2 * NS_PER_S)

struct waiter {
    struct device *device;
    atomic_bool done;
};

static void *synchronize(void *context) {
    struct waiter *waiter = context;
    const CUstreamCaptureMode mode = driver_enter(waiter->device->context);
    verdict_store(waiter->device, driver.synchronize());
    driver_leave(mode);
    waiter->done = true;
    return NULL;
}

/* A synchronise can't be given a deadline, so a thread of its own makes it, and may be left behind. */
static struct waiter *start_waiter(struct device *device, pthread_t *thread) {
    struct waiter *waiter = malloc(sizeof *waiter);
    if (waiter != NULL)
        *waiter = (struct waiter){.device = device};
    if (waiter != NULL && thread_start(thread, "devlog-exit", synchronize, waiter) == 0)
        return waiter;
    free(waiter);
    return NULL;
}

static bool looks_idle(struct device *device) {
    CUstreamCaptureStatus capture;
    const CUstreamCaptureMode mode = driver_enter(device->context);
    /* The legacy stream waits for all blocking streams. While one of them is capturing, it must not be touched. */
    CUresult result = driver.capture_info(CU_STREAM_LEGACY, &capture, NULL, NULL, NULL, NULL);
    if (result == CUDA_SUCCESS)
        result = driver.query_stream(CU_STREAM_LEGACY);
    driver_leave(mode);
    verdict_check(device);
    return result != CUDA_ERROR_NOT_READY && !launches_in_flight(device);
}

static bool wait_for_kernels(struct device *device, bool at_exit, int64_t start_ns) {
    pthread_t thread;
    struct waiter *waiter = at_exit ? start_waiter(device, &thread) : NULL;
    for (int64_t pause_ns = 20 * NS_PER_US; waiter != NULL ? !waiter->done : !looks_idle(device) && !device->dead;) {
        const int64_t waited_ns = clock_steady_ns() - start_ns;
        const int64_t silent_ns = clock_wall_ns() - __atomic_load_n(&device_state(device)->moved_ns, __ATOMIC_RELAXED);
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
static void read_ticket(struct device *device) {
    uint64_t ticket;
    if (!device_read(device, CONTROL_ADDRESS(device, channels[DEVLOG_CHANNEL_LOG].ticket), &ticket, sizeof ticket))
        return;
    device->ticket_read = ticket;
    struct ring_state *state = device_state(device);
    ticket_widen(device->store.ring, ticket, &state->final_position, &state->final_count);
}

bool settle_flush(void) {
    if (!drain_flush(RING_HEADER))
        return false;
    bool again = false;
    for (struct device *device = device_first(); device != NULL; device = device->next) {
        if (device->may_hide_loss && !device->dead) {
            read_ticket(device);
            again = true;
        }
    }
    return !again || drain_flush(RING_HEADER);
}

static uint64_t sum_of_last_moves(void) {
    uint64_t sum = 0;
    for (const struct device *device = device_first(); device != NULL; device = device->next)
        sum += (uint64_t)__atomic_load_n(&device_state(device)->moved_ns, __ATOMIC_RELAXED);
    return sum;
}

bool settle_await_quiet(void) {
    const int64_t *turn_ns = &device_state(device_first())->alive_ns;
    const int64_t deadline_ns = clock_steady_ns() + QUIET_PATIENCE_NS;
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

bool settle_all(bool at_exit) {
    const int64_t start_ns = clock_steady_ns();
    /* The host goes last, so that its threads can log for as long as the kernels do. */
    for (struct device *device = device_first()->next; device != NULL; device = device->next) {
        if (device_present(device) && wait_for_kernels(device, at_exit, start_ns))
            device_state(device)->ending = device->dead ? device_state(device)->ending : RING_SETTLED;
        else if (!device->dead && at_exit)
            device_state(device)->ending = RING_UNSETTLED;
    }
    device_state(device_first())->ending = RING_SETTLED;

    for (struct device *device = device_first(); device != NULL; device = device->next) {
        const uint32_t stopped = DEVLOG_STOPPED;
        if (!device_write(device, CONTROL_ADDRESS(device, level), &stopped, sizeof stopped))
            continue;
        read_ticket(device);
        device_state(device)->failures_exact = tallies_fetch(device) && device_state(device)->ending == RING_SETTLED;
    }
    const bool delivered = drain_flush(RING_EVERYTHING);
    for (struct device *device = device_first(); device != NULL; device = device->next)
        device_configure(device, NULL);
    return delivered;
}
