/* Collects processes and their entries, and hands their findings to a view. */
#include "report/report.h"

#include "base/clock.h"
#include "render/text.h"
#include "report/views.h"
#include "ring/reader.h"

#include <stdlib.h>

struct report {
    struct buffer processes; /* Array of struct process pointers. */
    struct buffer shown;     /* Array of pointers to the processes whose details the user has already seen. */
    struct history *histories;
    struct history *last_fed;
    bool failed;
};

struct report *report_open(void) {
    return calloc(1, sizeof(struct report));
}

static void empty(struct report *report) {
    while (report->histories != NULL) {
        struct history *history = report->histories;
        report->histories = history->next;
        history_free(history);
        free(history);
    }
    buffer_free(&report->processes);
    buffer_free(&report->shown);
}

void report_close(struct report *report) {
    if (report != NULL)
        empty(report);
    free(report);
}

static bool is_among(const struct buffer *processes, const struct process *process) {
    for (size_t i = 0; i < ITEM_COUNT(struct process *, *processes); ++i)
        if (ITEMS(struct process *, *processes)[i] == process)
            return true;
    return false;
}

void report_include(struct report *report, struct process *process) {
    if (!is_among(&report->processes, process))
        buffer_add(&report->processes, (const void *)&process, sizeof(struct process *));
}

void report_omit_details(struct report *report, const struct process *process) {
    buffer_add(&report->shown, (const void *)&process, sizeof(struct process *));
}

static struct history *history_for(struct report *report, const struct ring *ring) {
    struct history *history = report->histories;
    while (history != NULL && history->ring != ring)
        history = history->next;
    if (history != NULL)
        return history;
    history = calloc(1, sizeof *history);
    if (history != NULL) {
        history->ring = ring;
        history->next = report->histories;
        report->histories = history;
    }
    return history;
}

void report_feed(struct report *report, const struct entry *entry) {
    if (report->last_fed == NULL || report->last_fed->ring != entry->ring)
        report->last_fed = history_for(report, entry->ring);
    if (report->last_fed != NULL)
        history_add(report->last_fed, entry);
    else
        report->failed = true;
}

void report_read(struct report *report, struct process *process) {
    report_include(report, process);
    for (size_t i = 0; i < process->ring_count; ++i) {
        struct reader *reader = reader_open(process->rings[i]);
        if (reader == NULL) {
            report->failed = true;
            return;
        }
        reader_finish(reader);
        for (const struct entry *entry; (entry = reader_peek(reader)) != NULL; reader_advance(reader))
            report_feed(report, entry);
        reader_close(reader);
    }
}

static int by_rank(const void *left, const void *right) {
    const struct ring_identity *a = ((const struct findings *)left)->identity;
    const struct ring_identity *b = ((const struct findings *)right)->identity;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid) : strcmp(a->host, b->host);
}

struct gathered {
    struct findings *of;
    size_t count;
};

static void release(struct gathered *all) {
    while (all->count > 0)
        findings_free(&all->of[--all->count]);
    free(all->of);
}

/* Gathers every process's findings, sorted by rank. If memory runs out, it returns none and sets buffer->failed. */
static struct gathered gather(struct buffer *buffer, struct report *report, int64_t now_ns) {
    const size_t count = ITEM_COUNT(struct process *, report->processes);
    struct gathered all = {calloc(count + 1, sizeof(struct findings)), 0};
    bool failed = all.of == NULL || report->failed || report->processes.failed;
    for (size_t i = 0; i < count && !failed; ++i) {
        struct process *process = ITEMS(struct process *, report->processes)[i];
        if (process->ring_count == 0)
            continue;
        findings_gather(&all.of[all.count], process, report->histories, now_ns);
        all.of[all.count].already_shown = is_among(&report->shown, process);
        failed = all.of[all.count++].failed;
    }
    if (failed) {
        buffer->failed = true;
        release(&all);
        return (struct gathered){0};
    }
    qsort(all.of, all.count, sizeof *all.of, by_rank);
    return all;
}

void report_add_text(struct buffer *buffer, struct report *report, int64_t now_ns) {
    struct gathered all = gather(buffer, report, now_ns);
    for (size_t i = 0; i < all.count; ++i)
        findings_find_torn_record(&all.of[i]);
    view_add_text(buffer, all.of, all.count);
    release(&all);
}

void report_add_json(struct buffer *buffer, struct report *report, int64_t now_ns) {
    struct gathered all = gather(buffer, report, now_ns);
    view_add_json(buffer, all.of, all.count);
    release(&all);
}

void report_add_snapshot(struct buffer *buffer, struct report *report, int64_t now_ns, unsigned width,
                         unsigned height) {
    struct gathered all = gather(buffer, report, now_ns);
    if (all.count > 0)
        view_add_snapshot(buffer, all.of, all.count, width, height);
    release(&all);
}

enum report_need report_need_of(struct process *process) {
    if (process->ring_count == 0)
        return REPORT_NOT_NEEDED;
    struct findings findings;
    findings_gather(&findings, process, NULL, 0);
    const enum report_need need = findings.due || findings.failed ? REPORT_DUE
                                  : findings.ended_by_parent      ? REPORT_IF_JOB_FAILED
                                                                  : REPORT_NOT_NEEDED;
    findings_free(&findings);
    return need;
}

bool report_is_due(struct process *process) {
    return report_need_of(process) == REPORT_DUE;
}

void report_add_process(struct buffer *buffer, struct process *process) {
    struct report report = {0};
    report_read(&report, process);
    report_add_text(buffer, &report, clock_wall_ns());
    empty(&report);
}

void report_add_stall(struct buffer *buffer, struct process *process, int64_t still_ns) {
    buffer_add_text(buffer, "devlog: nothing has moved for ");
    text_add_duration(buffer, still_ns);
    buffer_add_text(buffer, " (DEVLOG_STALL)\n");
    report_add_process(buffer, process);
}
