/* The lists that both the report and the snapshot show. */
#include "report/sections.h"

#include "render/message.h"
#include "render/text.h"
#include "report/phrases.h"

#include <inttypes.h>

#define MESSAGE_COLUMNS 120U

void section_add_rest(struct buffer *out, size_t count, size_t most, const char *what) {
    if (count > most)
        buffer_printf(out, "  and %zu more%s\n", count - most, what);
}

void section_add_suspects(struct buffer *out, const struct ring_findings *found, size_t most) {
    const struct found_launches *launches = &found->launches;
    for (size_t i = 0; i < launches->suspect_count && i < most; ++i) {
        const struct launch *launch = &launches->suspects[i];
        buffer_add_text(out, "  ");
        phrase_add_launch(out, launch);
        origin_add_caller(out, found->ring, launch);
        if (launch->started_ns > 0) {
            buffer_add_text(out, "  for ");
            text_add_duration(out, span_ns(launch->started_ns, found->until_ns));
        }
        if (suspect_may_have_finished(found, launch))
            buffer_add_text(out, "  (may have finished)");
        buffer_add_text(out, launch->is_graph && launch->node_count == 0 && !launch->captured && !launches->named
                                 ? "  (devlog can't see inside it)\n"
                                 : "\n");
    }
    section_add_rest(out, launches->suspect_count + launches->unlisted, most, "");
}

/* A reason's remedy follows a semicolon. It gets a line of its own if the two together would be cut. */
static void add_reason(struct buffer *out, const char *reason) {
    const char *remedy = strlen(reason) > SCREEN_COLUMNS - SHORT_COLUMNS / 2 ? strstr(reason, "; ") : NULL;
    if (remedy != NULL) {
        phrase_add_bytes(out, reason, (size_t)(remedy + 1 - reason), SIZE_MAX);
        buffer_add_text(out, "\n    ");
    }
    phrase_add_text(out, remedy != NULL ? remedy + 2 : reason, SIZE_MAX);
    buffer_add_char(out, '\n');
}

void section_add_refusals(struct buffer *out, const struct ring_findings *found, size_t most) {
    for (size_t i = 0; i < found->launches.refusal_count && i < most; ++i) {
        const struct launch *launch = &found->launches.refusals[i];
        buffer_add_text(out, "Refused ");
        phrase_add_launch(out, launch);
        buffer_add_text(out, "\n  It never ran");
        if (launch->refusals > 1)
            buffer_printf(out, ", in %" PRIu64 " tries", launch->refusals);
        buffer_add_text(out, ": ");
        add_reason(out, launch->reason);
        origin_add_text(out, found->ring, launch, 0);
    }
    section_add_rest(out, found->launches.refusal_count, most, " refused");
}

static void add_failed_thread(struct buffer *out, const struct ring_findings *found, const struct entry *entry) {
    struct devlog_record record = records_of(entry);
    if (!record_next(&record))
        return;
    if (ring_is_host(found)) {
        buffer_printf(out, "  thread %" PRIu32, entry->block[0]);
    } else {
        uint32_t thread[3];
        record_thread(&record, thread);
        buffer_add_text(out, "  block ");
        phrase_add_index(out, entry->block);
        buffer_add_text(out, " thread ");
        phrase_add_index(out, thread);
    }
    struct buffer message = {0};
    message_add_formatted(&message, &record);
    if (message.size > 0) {
        buffer_add_text(out, ": ");
        phrase_add_bytes(out, message.bytes, message.size, MESSAGE_COLUMNS);
    }
    out->failed |= message.failed;
    buffer_free(&message);
    buffer_add_char(out, '\n');
}

void section_add_failures(struct buffer *out, const struct ring_findings *found, size_t most, size_t most_values) {
    const size_t count = ITEM_COUNT(struct found_failure, found->failures);
    for (size_t i = 0; i < count && i < most; ++i) {
        const struct found_failure *failure = &ITEMS(struct found_failure, found->failures)[i];
        buffer_add_text(out, failure->site->kind == DEVLOG_SITE_ASSERT ? "Assertion `" : "Expectation `");
        phrase_add_text(out, failure->site->expression, SHORT_COLUMNS);
        buffer_add_text(out, found->ring->header->state.failures_exact != 0 ? "` failed " : "` failed at least ");
        phrase_add_count(out, failure->count, "time", "times");
        buffer_add_text(out, " at ");
        phrase_add_place(out, failure->site);
        buffer_add_text(out, " in ");
        phrase_add_text(out, failure->site->function, SHORT_COLUMNS);
        buffer_add_text(out, failure->record_count == 0 ? "; no values were kept\n" : "\n");
        for (size_t record = 0; record < failure->record_count && record < most_values; ++record)
            add_failed_thread(out, found, &failure->records[record].entry);
    }
    section_add_rest(out, count, most, " that failed");
}

void section_add_records(struct buffer *out, const struct ring_findings *found, size_t most) {
    if (found->last_count == 0 || most == 0)
        return;
    if (found->last_from_suspect)
        buffer_add_text(out, "Last records from it\n");
    else if (found->launches.suspect_count == 1)
        buffer_add_text(out, "Last records, which may be from other launches\n");
    else
        buffer_add_text(out, ring_is_host(found) ? "Last records from host code\n" : "Last records\n");
    for (size_t i = found->last_count > most ? found->last_count - most : 0; i < found->last_count; ++i) {
        buffer_add_text(out, "  ");
        text_add_entry(out, &found->last[i], &(struct text_style){.brief = true});
    }
}

static void add_group(struct buffer *out, const struct ring_findings *found, const struct warp_group *group) {
    buffer_printf(out, "%6zu %s ", group->warps, group->inside ? "inside" : "past");
    phrase_add_mark(out, &found->warps, group);
    buffer_printf(out, "  %s%s ", ring_is_host(found) ? "thread" : "block", group->block_count == 1 ? "" : "s");
    phrase_add_blocks(out, ITEMS(struct block_index, found->warps.blocks) + group->first_block, group->block_count);
    if (!ring_is_host(found))
        phrase_add_warp_indices(out, group->indices);
    if (group->inside) {
        buffer_add_text(out, "  for ");
        text_add_duration(out, span_ns(group->since_ns, found->until_ns));
    }
    buffer_add_char(out, '\n');
}

/* Warps that have passed a mark get one line for it, whatever their values. */
static void add_passed(struct buffer *out, const struct ring_findings *found, const struct warp_group *first,
                       const struct warp_group *end, size_t *listed) {
    size_t warps = first->warps;
    for (const struct warp_group *group = first + 1; group < end && group->rank > 0; ++group)
        warps += group->warps;
    *listed += warps;
    if (warps == first->warps) {
        add_group(out, found, first);
        return;
    }
    buffer_printf(out, "%6zu past ", warps);
    phrase_add_place(out, first->site);
    buffer_add_text(out, ", with various values\n");
}

static size_t lines_at_depth(const struct warp_group *groups, size_t count, size_t depth) {
    size_t lines = 0;
    for (size_t i = 0; i < count; ++i)
        lines += groups[i].rank < (groups[i].inside ? depth : 1);
    return lines;
}

void section_add_warps(struct buffer *out, const struct ring_findings *found, size_t most) {
    const struct warp_group *groups = ITEMS(struct warp_group, found->warps.groups);
    size_t count = ITEM_COUNT(struct warp_group, found->warps.groups);
    while (count > 0 && groups[count - 1].encloses) /* Each of those is shown with the mark inside it. */
        --count;
    if (count == 0)
        return;
    buffer_add_text(out, ring_is_host(found) ? "Threads, last seen" : "Warps, last seen");
    buffer_add_text(out, found->warps.maybe_earlier ? " (the last grid to set a mark, which may have ended)\n" : "\n");

    /* Every mark gets a line before any gets a second, so that one with many values can't crowd the others out. */
    size_t depth = 1;
    while (depth < most && lines_at_depth(groups, count, depth + 1) <= most)
        ++depth;
    size_t lines = 0;
    size_t listed = 0;
    size_t warps = 0;
    for (const struct warp_group *group = groups; group < groups + count; ++group) {
        warps += group->warps;
        if (group->rank >= (group->inside ? depth : 1) || lines++ >= most)
            continue;
        if (group->inside) {
            add_group(out, found, group);
            listed += group->warps;
        } else {
            add_passed(out, found, group, groups + count, &listed);
        }
    }
    section_add_rest(out, warps, listed, ", which devlog report -o json lists");
}

void section_add_bars(struct buffer *out, const struct ring_findings *found, size_t most, unsigned width) {
    const size_t count = ITEM_COUNT(struct progress, found->bars);
    for (size_t i = 0; i < count && i < most; ++i) {
        const struct progress *bar = &ITEMS(struct progress, found->bars)[i];
        const struct bar_reading *now = &bar->now;
        if (width != 0) {
            text_add_bar(out, bar->site->format, now->done, now->total, bar->per_second, width);
        } else {
            buffer_add_text(out, "Progress  ");
            phrase_add_text(out, bar->site->format, SHORT_COLUMNS);
            buffer_printf(out, "  %" PRIu64 " of %" PRIu64 " (%u%%)", now->done, now->total,
                          message_percent(now->done, now->total));
            if (now->round > 0) {
                buffer_add_text(out, ", after ");
                phrase_add_count(out, now->round, "full round", "full rounds");
            }
        }
        buffer_add_char(out, '\n');
    }
    section_add_rest(out, count, most, " with progress");
}
