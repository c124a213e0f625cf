/* Writes findings as one screen of `devlog top`. */
#include "render/text.h"
#include "report/conclusion.h"
#include "report/phrases.h"
#include "report/sections.h"
#include "report/views.h"

#include <inttypes.h>

#define MOST_ITEMS 64U
#define BAR_COLUMNS 100U

static void add_rate(struct buffer *out, const struct findings *findings) {
    double per_second = 0;
    for (size_t i = 0; i < findings->ring_count; ++i)
        if (findings->rings[i].history != NULL && !ring_is_dead(&findings->rings[i]))
            per_second += history_rate(findings->rings[i].history, findings->rings[i].until_ns);
    if (per_second >= 1e6)
        buffer_printf(out, "%.1fM records/s", per_second / 1e6);
    else if (per_second >= 1e4)
        buffer_printf(out, "%.1fk records/s", per_second / 1e3);
    else
        buffer_printf(out, "%.0f records/s", per_second);
}

static void add_heading(struct buffer *out, const struct findings *findings) {
    conclusion_add(out, findings);
    buffer_add_text(out, "  ");
    phrase_add_text(out, findings->identity->command, NAME_COLUMNS);
    buffer_add_char(out, '\n');
    phrase_add_count(out, findings->stored + findings->overwritten, "record", "records");
    if (findings->live) {
        buffer_add_text(out, ", ");
        add_rate(out, findings);
    }
    buffer_printf(out, ", %s%" PRIu64 " lost", findings->lost > 0 && !findings->lost_exact ? "at least " : "",
                  findings->lost);
    if (findings->undelivered > 0)
        buffer_printf(out, ", %" PRIu64 " reached no output", findings->undelivered);
    buffer_add_char(out, '\n');
}

static void add_ring(struct buffer *out, const struct ring_findings *found, size_t most, unsigned width) {
    const struct found_launches *launches = &found->launches;
    if (!ring_is_host(found)) {
        buffer_printf(out, "GPU %" PRId32 "  ", found->ring->identity.device);
        if (launches->launched == 0)
            buffer_add_text(out, "no launch is journalled\n");
        else if (launches->is_light)
            buffer_printf(out, "launches: %" PRIu64 ", whose progress a light journal doesn't follow\n",
                          launches->launched);
        else
            buffer_printf(out, "launches: %zu in flight, %" PRIu64 " queued, %" PRIu64 " finished\n",
                          launches->suspect_count + launches->unlisted, launches->queued, launches->finished);
    }
    const size_t few = (most + 1) / 2;
    section_add_suspects(out, found, few);
    section_add_bars(out, found, few, width != 0 && width < BAR_COLUMNS ? width : BAR_COLUMNS);
    section_add_warps(out, found, most);
    section_add_failures(out, found, few, most > 4 ? 1 : 0);
    section_add_refusals(out, found, few);
    section_add_records(out, found, most / 4);
}

/* Lists up to `most` items of each kind. If `most` is 0, each process gets only its heading. */
static void add_screen(struct buffer *out, const struct findings *processes, size_t count, size_t most,
                       unsigned width) {
    for (const struct findings *findings = processes; findings < processes + count; ++findings) {
        if (findings > processes && most > 1)
            buffer_add_char(out, '\n');
        add_heading(out, findings);
        for (size_t i = 1; i <= findings->ring_count && most > 0; ++i)
            add_ring(out, &findings->rings[i % findings->ring_count], most, width);
    }
}

void view_add_snapshot(struct buffer *out, const struct findings *processes, size_t count, unsigned width,
                       unsigned height) {
    struct buffer lines = {0};
    /* Fewer items are listed until the screen fits. A lone process always keeps the first item of each kind. */
    const size_t least = count > 1 ? 0 : 1;
    for (size_t most = MOST_ITEMS;; most = most * 3 / 4) {
        lines.size = 0;
        add_screen(&lines, processes, count, most, width);
        if (height == 0 || most == least || phrase_count_lines(&lines) <= height)
            break;
    }
    const size_t total = phrase_count_lines(&lines);
    if (height > 2 && total > height) {
        struct buffer shorter = {0};
        phrase_add_lines(&shorter, &lines, 0, height - 1);
        section_add_rest(&shorter, total, height - 1, " lines");
        buffer_free(&lines);
        lines = shorter;
    }
    phrase_add_lines(out, &lines, width, height);
    buffer_free(&lines);
}
