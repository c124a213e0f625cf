/* What `devlog run` does once its command has ended: it reports, or it tidies up.
 *
 * Under mpirun each rank has its own `devlog run`. They take turns, by a lock on the ring folder. The first that has
 * a failure to show reports on the whole job. A clean rank's rings are left for that report, so the last run to end
 * is the one that removes them. */
#include "cli/run_exit.h"

#include "base/clock.h"
#include "cli/reporting.h"
#include "cli/say.h"
#include "process/presence.h"

#include <sys/file.h>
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
    const int fd = process_list_open_host_ring(list, item);
    if (fd < 0)
        return;
    if (pwrite(fd, &value, sizeof value, (off_t)(offsetof(struct ring_header, state) + offset)) != sizeof value)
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

struct survey {
    bool ours_unreported; /* One of this run's processes has something to show, and no report has covered it. */
    bool any_due;
    const struct ring_identity *undelivered; /* A process whose rings may hold records that no output took. */
    bool used_gpu;
    bool bound_module;
};

static struct survey survey_job(struct merge *merge, const struct job *job, bool killed) {
    struct survey survey = {0};
    for (size_t i = 0; i < merge->count; i++) {
        struct source *source = merge->sources[i];
        struct process *process = source_process(source);
        const bool ours = is_ours(job, source_identity(source));
        const bool due = report_is_due(process) || (ours && killed && process->alive);
        survey.any_due |= due;
        if (!process->alive && !state_of(source)->clean)
            survey.undelivered = source_identity(source);
        survey.ours_unreported |= ours && due && !state_of(source)->reported;
        survey.used_gpu |= process->rings[process->ring_count - 1]->identity.device >= 0;
        survey.bound_module |= state_of(source)->modules != 0;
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

/* Only those that were dead when listed, which was before their tables were read. */
static void remove_dead(const struct process_list *list, const struct job *job, const struct merge *merge) {
    for (size_t i = list->count; i-- > 0;) {
        const struct ring_dir_item *item = &list->items[i];
        if (item->alive || !merge_has_process(merge, item->pid, item->start_ns))
            continue;
        presence_await_readers(list->fd, job->name, item->start_ns);
        ring_dir_remove(list->fd, item->name);
    }
}

static void print_report(struct merge *merge) {
    struct report *report = reporting_read(merge);
    if (report == NULL)
        return;
    reporting_write(STDERR_FILENO, report, merge, false);
    report_close(report);
}

void run_exit_report(struct process_list *list, const struct job *job, pid_t child, int signal) {
    struct merge merge = {0};
    process_list_refresh(list);
    if (signal != 0)
        store_signal(list, job, child, signal);
    presence_show(list->fd, PRESENCE_RUNNING, job->name, false);
    open_job(list, job, &merge);
    if (survey_job(&merge, job, signal != 0).ours_unreported)
        wait_for_the_rest(list, job);

    flock(list->fd, LOCK_EX);
    const bool last = !presence_is_shown(list->fd, PRESENCE_RUNNING, job->name);
    open_job(list, job, &merge);
    const struct survey survey = survey_job(&merge, job, signal != 0);
    const bool tidy = last && !survey.any_due;
    if (survey.ours_unreported)
        mark_reported(list, &merge);
    if (tidy && survey.undelivered == NULL)
        remove_dead(list, job, &merge);
    flock(list->fd, LOCK_UN);

    /* After the lock, since stderr may block. */
    if ((tidy || survey.ours_unreported) && survey.used_gpu && !survey.bound_module)
        say("saw no module with devlog statements; if you added some, a stale build is being loaded");
    if (tidy && survey.undelivered != NULL)
        say("an output didn't take every record, so the rings are kept; `devlog dump %d` shows what they hold",
            survey.undelivered->pid);
    if (survey.ours_unreported)
        print_report(&merge);
    merge_close(&merge);
}
