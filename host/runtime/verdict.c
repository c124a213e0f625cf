/* Learns how a device's kernels ended, writes that into its ring, and tells the user. */
#include "runtime/verdict.h"

#include "base/clock.h"
#include "report/report.h"
#include "ring/failures.h"
#include "runtime/drain.h"
#include "runtime/home.h"
#include "runtime/say.h"

static pthread_mutex_t telling = PTHREAD_MUTEX_INITIALIZER;
static unsigned errors_told;
static bool told;

void verdict_store(struct device *device, CUresult result) {
    struct ring_state *state = device_state(device);
    uint32_t none = 0;
    if (!driver_error_is_sticky(result) ||
        !__atomic_compare_exchange_n(&state->error, &none, result, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        return;
    state->error_ns = clock_wall_ns();
    device->dead = true;
}

void verdict_check(struct device *device) {
    if (device->ordinal < 0 || !device_present(device))
        return;
    /* An idle stream gives the sticky error as early as a synchronise does, and the program still sees it too. */
    const CUstreamCaptureMode mode = driver_enter(device->context);
    verdict_store(device, driver.query_stream(device->stream));
    driver_leave(mode);
}

static void note_failure(const struct failure *failure, void *found) {
    (void)failure;
    *(bool *)found = true;
}

bool verdict_has_findings(void) {
    bool found = false;
    for (const struct device *device = device_first(); device != NULL && !found; device = device->next) {
        const struct ring_state *state = device_state(device);
        found = state->error != 0 || state->refusal_count != 0 || state->ending == RING_UNSETTLED;
        struct ring *view = device->reclaimed ? NULL : store_view(&device->store);
        if (view != NULL)
            failures_visit(view, note_failure, &found);
        ring_close(view);
    }
    return found;
}

/* A stall's report, if `still_ns` isn't 0. */
static void print_report(int64_t still_ns) {
    struct process process;
    process_init(&process, home_path());
    process.alive = true;
    for (const struct device *device = device_first(); device != NULL; device = device->next) {
        struct ring *view = device->reclaimed ? NULL : store_view(&device->store);
        if (view != NULL)
            process_add(&process, view);
    }
    struct buffer text = {0};
    if (process.ring_count > 0 && still_ns != 0)
        report_add_stall(&text, &process, still_ns);
    else if (process.ring_count > 0)
        report_add_process(&text, &process);
    say_lines(text.bytes, text.size);
    buffer_free(&text);
    process_close(&process);
}

void verdict_tell(void) {
    pthread_mutex_lock(&telling);
    unsigned errors = 0;
    const struct device *failed = NULL;
    for (const struct device *device = device_first(); device != NULL; device = device->next) {
        failed = device_state(device)->error != 0 ? device : failed;
        errors += device_state(device)->error != 0;
    }
    if (!told || errors > errors_told) {
        told = true;
        errors_told = errors;
        if (!drain_is_this_thread())
            drain_flush(RING_EVERYTHING);
        if (!home_is_under_run())
            print_report(0);
        else if (failed != NULL)
            say("%s (%u) on GPU %d, pid %d; the report follows when the command ends",
                report_error_name(device_state(failed)->error), device_state(failed)->error, failed->ordinal,
                failed->store.ring->identity.pid);
    }
    pthread_mutex_unlock(&telling);
}

void verdict_tell_stall(int64_t still_ns) {
    drain_flush(RING_EVERYTHING);
    print_report(still_ns);
}

void verdict_forget(void) {
    pthread_mutex_init(&telling, NULL);
    told = false;
    errors_told = 0;
}
