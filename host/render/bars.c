/* Follows the progress bars of a live stream. */
#include "render/bars.h"

#include "base/clock.h"
#include "base/escape.h"
#include "render/digits.h"

#include <stdio.h>

#define LINE_SOONEST_S 0.5 /* A bar gets a line at each tenth of the way, but no sooner than this after its last. */
#define LINE_LATEST_S 10.0 /* A bar gets a line after this long, however little it has moved. */
#define STILL_S 5.0        /* A bar that has stood still for this long gives way to those that move. */
#define NARROWEST_BAR 24U

/* This subtracts in floating point, since stored times may be far enough apart to overflow. */
static double seconds_between(int64_t from_ns, int64_t to_ns) {
    return ((double)to_ns - (double)from_ns) / NS_PER_S;
}

static struct bar *find(struct bars *bars, const struct site *site) {
    struct bar *oldest = bars->of;
    for (struct bar *bar = bars->of; bar < bars->of + bars->count; ++bar) {
        if (bar->site == site)
            return bar;
        oldest = bar->now_ns < oldest->now_ns ? bar : oldest;
    }
    struct bar *bar = bars->count < BARS_MAX ? &bars->of[bars->count++] : oldest;
    *bar = (struct bar){0};
    return bar;
}

static void set_label(struct bar *bar, const struct ring *ring, const char *label, const struct text_style *style) {
    struct buffer labels = {0};
    text_add_labels(&labels, ring, style);
    buffer_add_text(&labels, label);
    snprintf(bar->label, sizeof bar->label, "%s", buffer_text(&labels));
    buffer_free(&labels);
}

bool bars_note(struct bars *bars, const struct entry *entry, const struct text_style *style, bool drawing) {
    struct devlog_record record = records_of(entry);
    struct bar_reading reading;
    if (!record_next(&record) || !message_read_bar(&record, &reading))
        return true;
    const bool ends = reading.done >= reading.total;
    const char *label = entry->site->format;
    struct bar *bar = find(bars, entry->site);
    const bool is_new = bar->site == NULL;
    if (!is_new && bar_is_ahead(&bar->now, &reading))
        return ends && !drawing;

    if (is_new || reading.round != bar->now.round) {
        set_label(bar, entry->ring, label, style);
        bar->first_done = reading.done;
        bar->first_ns = entry->time_ns;
    }
    bar->site = entry->site;
    bar->now = reading;
    bar->now_ns = entry->time_ns;

    const unsigned percent = message_percent(reading.done, reading.total);
    const double waited_s = seconds_between(bar->printed_ns, entry->time_ns);
    const bool may = bar->printed_ns == 0 || waited_s >= LINE_SOONEST_S;
    const bool due = is_new || waited_s >= LINE_LATEST_S || (may && percent / 10 != bar->printed_percent / 10);
    const bool prints = drawing ? ends && may : ends || due;
    if (prints) {
        bar->printed_percent = percent;
        bar->printed_ns = entry->time_ns;
    }
    bar->drawn = drawing && !prints;
    bars->changed |= drawing;
    return prints;
}

static bool moves(const struct bar *bar, int64_t newest_ns) {
    return bar->drawn && seconds_between(bar->now_ns, newest_ns) < STILL_S;
}

void bars_add_status(struct bars *bars, struct buffer *buffer, unsigned width) {
    const struct bar *const end = bars->of + bars->count;
    int64_t newest_ns = INT64_MIN;
    unsigned count = 0;
    bars->changed = false;
    for (const struct bar *bar = bars->of; bar < end; ++bar)
        newest_ns = bar->drawn && bar->now_ns > newest_ns ? bar->now_ns : newest_ns;
    for (const struct bar *bar = bars->of; bar < end; ++bar)
        count += moves(bar, newest_ns);
    if (count == 0)
        return;

    const unsigned room = width >= NARROWEST_BAR ? width / NARROWEST_BAR : 1;
    const unsigned shown = count < room ? count : room;
    const unsigned between = (shown - 1) * 3 + (shown < count ? 5 : 0);
    const unsigned each = width > between ? (width - between) / shown : 0;
    const size_t start = buffer->size;
    unsigned added = 0;
    for (const struct bar *bar = bars->of; added < shown; ++bar) {
        if (!moves(bar, newest_ns))
            continue;
        const double seconds = seconds_between(bar->first_ns, bar->now_ns);
        const double per_second = seconds > 0 ? (double)(bar->now.done - bar->first_done) / seconds : 0;
        buffer_add_text(buffer, added++ > 0 ? " | " : "");
        text_add_bar(buffer, bar->label, bar->now.done, bar->now.total, per_second, each);
    }
    if (shown < count)
        digits_add_after(buffer, " +", count - shown);
    escape_fit(buffer, start, width);
}
