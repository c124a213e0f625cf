/* Writes findings as one JSON object. docs/report.md lists its fields. */
#include "report/conclusion.h"
#include "report/errors.h"
#include "report/inspection_views.h"
#include "report/json_fields.h"
#include "report/views.h"

static void add_record(struct buffer *out, const struct entry *entry) {
    struct devlog_record record = records_of(entry);
    if (record_next(&record)) {
        add_separator(out);
        json_add_record(out, &record);
    }
}

static void add_launch(struct buffer *out, const struct ring_findings *found, const struct launch *launch) {
    open_object(out);
    add_count(out, "launch", launch->number);
    add_text(out, "name", launch->name);
    add_key(out, "grid");
    add_triple(out, launch->grid);
    add_key(out, "block");
    add_triple(out, launch->block);
    add_count(out, "shared_bytes", launch->shared_bytes);
    add_count(out, "stream", launch->stream);
    if (launch->state == LAUNCH_RUNNING && launch->started_ns > 0)
        add_seconds(out, "running_seconds", span_ns(launch->started_ns, found->until_ns));
    if (launch->state == LAUNCH_RUNNING && suspect_may_have_finished(found, launch))
        add_bool(out, "may_have_finished", true);
    if (launch->is_graph && !launch->captured) {
        add_count(out, "graph", launch->graph);
        add_count(out, "replay", launch->replay);
        if (launch->node != 0)
            add_count(out, "node", launch->node);
    }
    if (launch->state == LAUNCH_REFUSED) {
        add_text(out, "reason", launch->reason);
        add_count(out, "count", launch->refusals);
    }
    origin_add_json(out, found->ring, launch);
    buffer_add_char(out, '}');
}

static void add_launches(struct buffer *out, const struct ring_findings *found) {
    const struct found_launches *launches = &found->launches;
    add_count(out, "launched", launches->launched);
    if (launches->is_light)
        add_bool(out, "light", true);
    add_count(out, "finished", launches->finished);
    add_count(out, "queued", launches->queued);
    open_array(out, "suspects");
    for (size_t i = 0; i < launches->suspect_count; ++i)
        add_launch(out, found, &launches->suspects[i]);
    buffer_add_char(out, ']');
    open_array(out, "refused");
    for (size_t i = 0; i < launches->refusal_count; ++i)
        add_launch(out, found, &launches->refusals[i]);
    buffer_add_char(out, ']');
}

static void add_error(struct buffer *out, const struct ring_findings *found) {
    static const char *const asserted[] = {"a failed DEVLOG_ASSERT", NULL};
    const struct error_meaning *meaning = error_meaning(found->error);
    add_key(out, "error");
    open_object(out);
    add_count(out, "code", found->error);
    add_text(out, "name", meaning->name);
    open_array(out, "causes");
    const char *const known[] = {fault_names(found->inspection.fault.kind)->words, NULL};
    const char *const *causes = found->assertion != NULL         ? asserted
                                : ring_fault_is_explained(found) ? known
                                                                 : meaning->causes;
    for (const char *const *cause = causes; *cause != NULL; ++cause) {
        add_separator(out);
        escape_add_json(out, *cause, strlen(*cause));
    }
    buffer_add_text(out, "]}");
}

static void add_failure(struct buffer *out, const struct ring_findings *found, const struct found_failure *failure) {
    open_object(out);
    add_text(out, "expression", failure->site->expression);
    add_text(out, "file", failure->site->file);
    add_count(out, "line", failure->site->line);
    add_text(out, "function", failure->site->function);
    add_bool(out, "fatal", failure->site->kind == DEVLOG_SITE_ASSERT);
    add_count(out, "count", failure->count);
    add_bool(out, "exact", found->ring->header->state.failures_exact != 0);
    open_array(out, "records");
    for (size_t i = 0; i < failure->record_count; ++i)
        add_record(out, &failure->records[i].entry);
    buffer_add_text(out, "]}");
}

static void add_mark(struct buffer *out, const struct ring_findings *found, const struct warp_group *group) {
    open_object(out);
    add_text(out, "file", group->site->file);
    add_count(out, "line", group->site->line);
    add_key(out, "message");
    escape_add_json(out, found->warps.messages.bytes + group->message, group->length);
    add_bool(out, "inside", group->inside);
    add_count(out, "warps", group->warps);
    open_array(out, "blocks");
    for (size_t i = 0; i < group->block_count; ++i)
        add_triple(out, ITEMS(struct block_index, found->warps.blocks)[group->first_block + i].of);
    buffer_add_char(out, ']');
    add_warp_indices(out, group->indices);
    add_seconds(out, "seconds", span_ns(group->since_ns, found->until_ns));
    buffer_add_char(out, '}');
}

/* The outer marks have a list of their own, so that `marks` has each warp only where it is innermost. */
static void add_marks(struct buffer *out, const struct ring_findings *found, bool outer) {
    open_array(out, outer ? "outer_marks" : "marks");
    for (size_t i = 0; i < ITEM_COUNT(struct warp_group, found->warps.groups); ++i) {
        const struct warp_group *group = &ITEMS(struct warp_group, found->warps.groups)[i];
        if (group->encloses == outer)
            add_mark(out, found, group);
    }
    buffer_add_char(out, ']');
}

static void add_bar(struct buffer *out, const struct progress *bar) {
    open_object(out);
    add_text(out, "label", bar->site->format);
    add_count(out, "done", bar->now.done);
    add_count(out, "total", bar->now.total);
    add_count(out, "round", bar->now.round);
    buffer_add_char(out, '}');
}

static void add_ring(struct buffer *out, const struct ring_findings *found) {
    open_object(out);
    add_signed(out, "device", found->ring->identity.device);
    if (found->error != 0)
        add_error(out, found);
    if (found->inspected)
        inspection_add_json(out, &found->inspection, &found->fault_memory);
    if (found->not_inspected != NULL)
        add_text(out, "not_inspected", found->not_inspected);
    add_bool(out, "has_watchdog", found->ring->identity.has_watchdog != 0);
    add_launches(out, found);
    open_array(out, "failures");
    for (size_t i = 0; i < ITEM_COUNT(struct found_failure, found->failures); ++i)
        add_failure(out, found, &ITEMS(struct found_failure, found->failures)[i]);
    buffer_add_char(out, ']');
    open_array(out, "last_records");
    for (size_t i = 0; i < found->last_count; ++i)
        add_record(out, &found->last[i]);
    buffer_add_char(out, ']');
    add_marks(out, found, false);
    add_marks(out, found, true);
    open_array(out, "progress");
    for (size_t i = 0; i < ITEM_COUNT(struct progress, found->bars); ++i)
        add_bar(out, &ITEMS(struct progress, found->bars)[i]);
    buffer_add_text(out, "]}");
}

static void add_process(struct buffer *out, const struct findings *findings) {
    open_object(out);
    add_signed(out, "pid", findings->identity->pid);
    if (findings->identity->rank >= 0)
        add_signed(out, "rank", findings->identity->rank);
    add_text(out, "host", findings->identity->host);
    add_text(out, "command", findings->identity->command);
    add_text(out, "state", outcome_name(findings->outcome));
    if (findings->exited)
        add_signed(out, "exit_status", findings->exit_status);
    if (findings->signal != 0)
        add_signed(out, "signal", findings->signal);
    if (findings->ended_by_parent)
        add_bool(out, "ended_by_parent", true);
    if (findings->replaced)
        add_bool(out, "replaced", true);

    struct buffer conclusion = {0};
    conclusion_add(&conclusion, findings);
    add_text(out, "conclusion", buffer_text(&conclusion));
    out->failed |= conclusion.failed;
    buffer_free(&conclusion);

    add_count(out, "lost", findings->lost);
    add_bool(out, "lost_exact", findings->lost_exact);
    add_count(out, "records", findings->stored + findings->overwritten + findings->rotated);
    if (findings->rotated > 0)
        add_count(out, "rotated", findings->rotated);
    add_count(out, "overwritten", findings->overwritten);
    add_count(out, "undelivered", findings->undelivered);
    add_seconds(out, "quiet_seconds", findings->quiet_ns);
    open_array(out, "rings");
    for (size_t i = 0; i < findings->ring_count; ++i)
        add_ring(out, &findings->rings[i]);
    buffer_add_text(out, "]}");
}

static void add_group(struct buffer *out, const struct findings *processes, size_t count, const struct groups *groups,
                      struct group *group) {
    open_object(out);
    for (int pids = 0; pids < 2; ++pids) {
        open_array(out, pids ? "pids" : "ranks");
        for (size_t i = 0; i < count; ++i)
            if (groups->heads[i] == group->first && (pids || processes[i].identity->rank >= 0)) {
                add_separator(out);
                buffer_printf(out, "%" PRId32, pids ? processes[i].identity->pid : processes[i].identity->rank);
            }
        buffer_add_char(out, ']');
    }
    add_text(out, "summary", buffer_text(&group->summary));
    buffer_add_char(out, '}');
}

void view_add_json(struct buffer *out, const struct findings *processes, size_t count) {
    buffer_add_text(out, "{\"kind\":\"report\"");
    open_array(out, "processes");
    for (size_t i = 0; i < count; ++i)
        add_process(out, &processes[i]);
    buffer_add_char(out, ']');

    struct groups groups;
    out->failed |= !groups_gather(&groups, processes, count);
    open_array(out, "groups");
    for (size_t i = 0; i < groups.count; ++i)
        add_group(out, processes, count, &groups, &groups.of[i]);
    groups_free(&groups);
    buffer_add_text(out, "]}\n");
}
