/* What `devlog run` does once its command has ended: it reports, or it tidies up.
 *
 * Under mpirun each rank has its own `devlog run`. They take turns, by a lock on the ring folder. The first that has
 * a failure to show reports on the whole job. A clean rank's rings are left for that report, so the last run to end
 * is the one that removes them. */
#include "cli/run_exit.h"

#include "base/clock.h"
#include "cli/leftovers.h"
#include "cli/reporting.h"
#include "cli/say.h"
#include "cli/stale_build.h"
#include "process/presence.h"
#include "ring/failures.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_NS (2 * NS_PER_S)
#define LOOK_PERIOD_NS (10 * NS_PER_MS)

static const struct ring_state *state_of(struct source *source) {
    return &source_process(source)->rings[0]->header->state;
}

static bool is_ours(const struct job *job, const struct ring_identity *identity) {
    return strcmp(identity->run, job->run) == 0;
}

static void store_word(const struct process_list *list, const struct ring_dir_item *item, size_t offset,
                       int32_t value) {
    const int fd = ring_dir_open_host_ring(list->fd, item->name, O_RDWR);
    if (fd < 0)
        return;
    if (!ring_dir_store_word(fd, offset, (uint32_t)value))
        say("can't add to the ring of pid %d, so a later report may know less", item->pid);
    close(fd);
}

static void store_signal(const struct process_list *list, const struct job *job, pid_t child, int signal) {
    /* After an exec, a pid has several folders. The signal ended the newest. */
    for (size_t i = list->count; i-- > 0;) {
        struct ring_identity identity;
        if (list->items[i].pid == child && process_list_identify(list, &list->items[i], &identity) &&
            is_ours(job, &identity)) {
            store_word(list, &list->items[i], offsetof(struct ring_state, signal), signal);
            return;
        }
    }
}

static void open_job(struct process_list *list, const struct job *job, struct merge *merge) {
    merge_close(merge);
    process_list_refresh(list);
    process_list_add_job(list, job->name, merge);
}

static bool was_ended_by_parent(struct source *source) {
    return !source_process(source)->alive && process_was_ended_by_parent(state_of(source));
}

/* What the job's processes show. "Ours" are those that this `devlog run` started, as opposed to other ranks'. */
struct survey {
    bool ours_unreported; /* One of ours has something to show, and no report has covered it. */
    bool ours_dying;      /* One of ours has been sent a fatal signal, and is not dead yet. */
    bool ours_failed;     /* One of ours had a fault, or a failure that nobody took. */
    bool any_due;
    const struct ring_identity *undelivered; /* A process whose rings may hold records that no output took. */
};

static struct survey survey_job(struct merge *merge, const struct job *job, int status) {
    struct survey survey = {0};
    for (size_t i = 0; i < merge->count; i++) {
        struct source *source = merge->sources[i];
        struct process *process = source_process(source);
        const struct ring_state *state = state_of(source);
        const bool ours = is_ours(job, source_identity(source));
        const enum report_need need = report_need_of(process);
        const bool due = need == REPORT_DUE ||
                         (need == REPORT_IF_JOB_FAILED && ((ours && status != 0) || state->reported != 0)) ||
                         (ours && WIFSIGNALED(status) && process->alive);
        for (size_t ring = 0; ours && ring < process->ring_count; ring++)
            survey.ours_failed |= failures_or_fault(process->rings[ring]);
        survey.any_due |= due;
        survey.ours_unreported |= ours && due && !state->reported;
        survey.ours_dying |= ours && process->alive && state->signal != 0;
        if (!process->alive && !state->clean && !(was_ended_by_parent(source) && leftovers_can_be_printed(process)))
            survey.undelivered = source_identity(source);
    }
    return survey;
}

static bool ours_alive(struct process_list *list, const struct job *job) {
    process_list_refresh(list);
    for (size_t i = 0; i < list->count; i++) {
        struct ring_identity identity;
        if (list->items[i].alive && process_list_identify(list, &list->items[i], &identity) && is_ours(job, &identity))
            return true;
    }
    return false;
}

/* Ranks and children tend to die together, and the report should show how they ended. */
static void wait_for_the_rest(struct process_list *list, const struct job *job) {
    const int64_t deadline_ns = clock_steady_ns() + TIMEOUT_NS;
    while ((presence_is_shown(list->fd, PRESENCE_RUNNING, job->name) || ours_alive(list, job)) &&
           clock_steady_ns() < deadline_ns)
        clock_sleep_ns(LOOK_PERIOD_NS);
}

static void mark_reported(const struct process_list *list, const struct merge *merge) {
    for (size_t i = 0; i < list->count; i++)
        if (merge_has_process(merge, list->items[i].pid, list->items[i].start_ns))
            store_word(list, &list->items[i], offsetof(struct ring_state, reported), 1);
}

/* Removes only the processes that were dead when they were listed. That was before their tables were read, so none can
 * have failed since the survey. */
static void remove_dead(const struct process_list *list, const struct job *job, const struct merge *merge) {
    for (size_t i = list->count; i-- > 0;) {
        const struct ring_dir_item *item = &list->items[i];
        if (item->alive || !merge_has_process(merge, item->pid, item->start_ns))
            continue;
        presence_await_readers(list->fd, job->name, item->start_ns);
        ring_dir_remove(list->fd, item->name);
    }
}

/* Begins a report that won't repeat what the user has seen, such as the report of a process that outlived its fault. */
static struct report *open_report(struct merge *merge) {
    struct report *report = reporting_open();
    for (size_t i = 0; report != NULL && i < merge->count; i++)
        if (state_of(merge->sources[i])->reported != 0)
            report_omit_details(report, source_process(merge->sources[i]));
    return report;
}

static void say_dropped(const struct process_list *list, uint64_t count) {
    if (count > 0)
        say("the rings of %" PRIu64
            " %s that didn't end cleanly were removed to keep %s small, so no report covers %s; "
            "set DEVLOG_FILE=run%%p.dlog to keep every process",
            count, count == 1 ? "process" : "processes", list->path, count == 1 ? "it" : "them");
}

bool run_exit_report(struct process_list *list, const struct job *job, pid_t child, int status) {
    struct merge merge = {0};
    process_list_refresh(list);
    if (WIFSIGNALED(status))
        store_signal(list, job, child, WTERMSIG(status));
    /* The count is taken while the job is still present, since pruning removes that of a job that isn't. */
    const uint64_t dropped = ring_dir_take_dropped(list->fd, job->name);
    presence_show(list->fd, PRESENCE_RUNNING, job->name, false);
    open_job(list, job, &merge);
    struct survey survey = survey_job(&merge, job, status);
    if (survey.ours_unreported || survey.ours_dying)
        wait_for_the_rest(list, job);

    flock(list->fd, LOCK_EX);
    const bool last = !presence_is_shown(list->fd, PRESENCE_RUNNING, job->name);
    open_job(list, job, &merge);
    survey = survey_job(&merge, job, status);
    const bool tidy = last && !survey.any_due;
    struct report *report = survey.ours_unreported ? open_report(&merge) : NULL;
    if (report != NULL)
        mark_reported(list, &merge);
    if (tidy && survey.undelivered == NULL)
        remove_dead(list, job, &merge);
    flock(list->fd, LOCK_UN);

    /* Nothing is printed under the lock, since stderr may block. Open rings stay readable once they are removed. */
    for (size_t i = 0; i < merge.count && tidy && survey.undelivered == NULL; i++)
        if (was_ended_by_parent(merge.sources[i]))
            leftovers_print(source_process(merge.sources[i]));
    if ((tidy || report != NULL) && stale_build_records_are_asked_for())
        stale_build_warn(&merge);
    if (tidy && survey.undelivered != NULL)
        say("an output didn't take every record, so the rings are kept; `devlog dump %d` shows what they hold",
            survey.undelivered->pid);
    say_dropped(list, dropped);
    if (report != NULL) {
        reporting_feed(report, &merge);
        reporting_write(STDERR_FILENO, report, &merge, false);
        report_close(report);
    }
    merge_close(&merge);
    return survey.ours_failed;
}
