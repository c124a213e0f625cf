/* Tells the user what went wrong in this process. */
#include "session/fault.h"

#include "base/clock.h"
#include "base/loader_lock.h"
#include "base/notice.h"
#include "base/thread.h"
#include "drain/drain.h"
#include "process/process_dir.h"
#include "report/report.h"
#include "ring/failures.h"
#include "session/inspector.h"

/* Ranks that die together within this time get one report from `devlog run`, and not one each. */
#define SURVIVAL_NS (1500 * NS_PER_MS)

/* The lock is held while a report is made, which may load the C++ runtime to demangle a name. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct told {
    bool anything;
    unsigned errors;
    unsigned findings; /* As count_findings gave them for the last report. */
    bool is_pending;   /* A report is to follow if the process survives. */
} told;
static atomic_bool is_deferred;

static void count_failure(const struct failure *failure, void *count) {
    (void)failure;
    ++*(unsigned *)count;
}

static unsigned count_findings(void) {
    unsigned count = 0;
    for (const struct context *context = context_first(); context != NULL; context = context->next) {
        const struct ring_state *state = context_state(context);
        count += (STATE_LOAD(state->error) != 0) + state->refusal_count + (STATE_LOAD(state->ending) == RING_UNSETTLED);
        struct ring *view = context->reclaimed ? NULL : store_view(&context->store);
        if (view != NULL)
            failures_visit(view, count_failure, &count);
        ring_close(view);
    }
    return count;
}

bool fault_has_findings(void) {
    return count_findings() != 0;
}

/* The report is a stall's if `still_ns` isn't 0. */
static struct buffer make_report(int64_t still_ns) {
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
    process_close(&process);
    return text;
}

/* Returns whether stderr took all of the report. */
static bool print_report(int64_t still_ns) {
    struct buffer text = make_report(still_ns);
    const bool printed = notice_lines(text.bytes, text.size) && !text.failed;
    buffer_free(&text);
    return printed;
}

static bool is_leaving(const struct ring_state *host) {
    return __atomic_load_n(&host->exited, __ATOMIC_ACQUIRE) != 0 ||
           __atomic_load_n(&host->replaced, __ATOMIC_ACQUIRE) != 0;
}

/* This has a thread of its own, because the watcher ends at devlog_stop, and can be stuck in the driver. */
static void *report_if_surviving(void *unused) {
    for (const int64_t due_ns = clock_steady_ns() + SURVIVAL_NS; clock_steady_ns() < due_ns;)
        clock_sleep_ns(SURVIVAL_NS / 10);
    pthread_mutex_lock(&lock);
    if (told.is_pending && !is_leaving(context_state(context_first()))) {
        drain_flush(RING_EVERYTHING);
        told.findings = count_findings();
        STATE_STORE(context_state(context_first())->reported, print_report(0));
    }
    told.is_pending = false;
    pthread_mutex_unlock(&lock);
    return unused;
}

static void announce_report(const struct context *failed) {
    const uint32_t error = STATE_LOAD(context_state(failed)->error);
    notice("%s (%u) on GPU %d, pid %d; the report follows", report_error_name(error), error, failed->ordinal,
           failed->store.ring->identity.pid);
    struct ring_state *host = context_state(context_first());
    STATE_STORE(host->reported, false);
    if (!told.is_pending && !is_leaving(host))
        told.is_pending = thread_start_detached("devlog-report", report_if_surviving, NULL) == 0;
}

void fault_report(void) {
    inspector_wait();
    if (!lock_unless_loading(&lock))
        return;
    unsigned errors = 0;
    const struct context *failed = NULL;
    for (const struct context *context = context_first(); context != NULL; context = context->next) {
        failed = STATE_LOAD(context_state(context)->error) != 0 ? context : failed;
        errors += STATE_LOAD(context_state(context)->error) != 0;
    }
    if (!told.anything || errors > told.errors) {
        told.anything = true;
        told.errors = errors;
        if (!drain_is_this_thread())
            drain_flush_to_disk();
        if (!process_dir_is_under_run() && !(is_deferred && failed != NULL))
            print_report(0);
        else if (failed != NULL)
            announce_report(failed);
    }
    pthread_mutex_unlock(&lock);
}

void fault_defer(bool deferred) {
    is_deferred = deferred;
}

void fault_take_report(struct buffer *text, bool again) {
    fault_report();
    pthread_mutex_lock(&lock);
    if (again || (told.is_pending && !process_dir_is_under_run())) {
        drain_flush(RING_EVERYTHING);
        *text = make_report(0);
    }
    if (told.is_pending && !process_dir_is_under_run())
        told.is_pending = false;
    pthread_mutex_unlock(&lock);
}

void fault_review_report(void) {
    if (!lock_unless_loading(&lock))
        return;
    if (told.findings != 0 && told.findings != count_findings())
        STATE_STORE(context_state(context_first())->reported, false);
    pthread_mutex_unlock(&lock);
}

void fault_report_stall(int64_t still_ns) {
    drain_flush(RING_EVERYTHING);
    print_report(still_ns);
}

void fault_reset(void) {
    const bool locked = lock_unless_loading(&lock);
    told = (struct told){0};
    if (locked)
        pthread_mutex_unlock(&lock);
}

void fault_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    is_deferred = false;
    told = (struct told){0};
}
