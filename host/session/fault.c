/* Learns how a device's kernels ended, writes that into its ring, and tells the user. */
#include "session/fault.h"

#include "base/clock.h"
#include "base/notice.h"
#include "drain/drain.h"
#include "process/process_dir.h"
#include "report/report.h"
#include "ring/failures.h"

static pthread_mutex_t telling = PTHREAD_MUTEX_INITIALIZER;
static unsigned errors_told;
static bool told;

static void note_failure(const struct failure *failure, void *found) {
    (void)failure;
    *(bool *)found = true;
}

bool fault_has_findings(void) {
    bool found = false;
    for (const struct context *context = context_first(); context != NULL && !found; context = context->next) {
        const struct ring_state *state = context_state(context);
        found = state->error != 0 || state->refusal_count != 0 || state->ending == RING_UNSETTLED;
        struct ring *view = context->reclaimed ? NULL : store_view(&context->store);
        if (view != NULL)
            failures_visit(view, note_failure, &found);
        ring_close(view);
    }
    return found;
}

/* A stall's report, if `still_ns` isn't 0. */
static void print_report(int64_t still_ns) {
    struct process process;
    process_init(&process, process_dir_path());
    process.alive = true;
    for (const struct context *context = context_first(); context != NULL; context = context->next) {
        struct ring *view = context->reclaimed ? NULL : store_view(&context->store);
        if (view != NULL)
            process_add(&process, view);
    }
    struct buffer text = {0};
    if (process.ring_count > 0 && still_ns != 0)
        report_add_stall(&text, &process, still_ns);
    else if (process.ring_count > 0)
        report_add_process(&text, &process);
    notice_lines(text.bytes, text.size);
    buffer_free(&text);
    process_close(&process);
}

void fault_report(void) {
    pthread_mutex_lock(&telling);
    unsigned errors = 0;
    const struct context *failed = NULL;
    for (const struct context *context = context_first(); context != NULL; context = context->next) {
        failed = context_state(context)->error != 0 ? context : failed;
        errors += context_state(context)->error != 0;
    }
    if (!told || errors > errors_told) {
        told = true;
        errors_told = errors;
        if (!drain_is_this_thread())
            drain_flush(RING_EVERYTHING);
        if (!process_dir_is_under_run())
            print_report(0);
        else if (failed != NULL)
            notice("%s (%u) on GPU %d, pid %d; the report follows when the command ends",
                   report_error_name(context_state(failed)->error), context_state(failed)->error, failed->ordinal,
                   failed->store.ring->identity.pid);
    }
    pthread_mutex_unlock(&telling);
}

void fault_report_stall(int64_t still_ns) {
    drain_flush(RING_EVERYTHING);
    print_report(still_ns);
}

void fault_after_fork(void) {
    pthread_mutex_init(&telling, NULL);
    told = false;
    errors_told = 0;
}
