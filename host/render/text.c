/* Records as lines of text. */
#include "render/text.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/parse.h"
#include "render/digits.h"
#include "render/message.h"
#include "render/tile.h"

#include <inttypes.h>

#define BRIEF_COLUMNS 100U

#define DIM "\033[2m"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

static void add_color(struct buffer *buffer, const struct text_style *style, const char *color) {
    if (style->color)
        buffer_add_text(buffer, color);
}

void text_add_time(struct buffer *buffer, int64_t time_ns) {
    /* Each thread caches the last second that it converted, since localtime_r takes a lock. */
    static _Thread_local struct {
        int64_t second;
        char text[8];
    } last = {INT64_MIN, ""};
    uint64_t ns;
    const time_t second = digits_split(time_ns, NS_PER_S, &ns);
    if (second != last.second) {
        struct tm local = {0};
        localtime_r(&second, &local);
        digits_put_time_of_day(last.text, (uint64_t)(local.tm_hour * 3600L + local.tm_min * 60L + local.tm_sec));
        last.second = second;
    }
    char text[] = "00:00:00.000000 ";
    memcpy(text, last.text, sizeof last.text);
    digits_put_last(text + 9, ns / NS_PER_US, 6);
    buffer_add(buffer, text, sizeof text - 1);
}

void text_add_labels(struct buffer *buffer, const struct ring *ring, const struct text_style *style) {
    const struct ring_identity *identity = &ring->identity;
    if (style->label_process) {
        const bool ranked = identity->rank >= 0;
        escape_add_text(buffer, identity->host, strlen(identity->host));
        digits_add_after(buffer, ranked ? " rank " : " pid ", (uint32_t)(ranked ? identity->rank : identity->pid));
        buffer_add_char(buffer, ' ');
    }
    if (style->label_device && identity->device >= 0) {
        digits_add_after(buffer, "gpu ", (uint32_t)identity->device);
        buffer_add_char(buffer, ' ');
    }
}

static void add_loss(struct buffer *buffer, const struct entry *entry, const struct text_style *style) {
    add_color(buffer, style, YELLOW);
    text_add_time(buffer, entry->time_ns);
    text_add_labels(buffer, entry->ring, style);
    buffer_add_text(buffer, "--- ");
    message_add(buffer, &(struct devlog_record){entry, 0, 0});
    buffer_add_text(buffer, " ---");
    add_color(buffer, style, PLAIN);
    buffer_add_char(buffer, '\n');
}

static bool on_host(const struct entry *entry) {
    return entry->ring->identity.device < 0;
}

/* Adds all that an entry's lines have in common, up to the word "thread". */
static void add_prefix(struct buffer *buffer, const struct entry *entry, const struct text_style *style) {
    const struct site *site = entry->site;
    add_color(buffer, style, DIM);
    text_add_time(buffer, entry->time_ns);
    text_add_labels(buffer, entry->ring, style);
    if (site->level != DEVLOG_LEVEL_INFO) {
        if (site->level >= DEVLOG_LEVEL_WARN)
            add_color(buffer, style, site->level >= DEVLOG_LEVEL_ERROR ? PLAIN RED : PLAIN YELLOW);
        buffer_add_text(buffer, level_name(site->level));
        add_color(buffer, style, PLAIN DIM);
        buffer_add_char(buffer, ' ');
    }
    if (site->kind == DEVLOG_SITE_NOTE) {
        buffer_add_text(buffer, "note"); /* A note has no file or line. */
    } else {
        const char *name = site_file_name(site);
        escape_add_text(buffer, name, strlen(name));
        digits_add_after(buffer, ":", site->line);
    }
    if (entry->launch != 0)
        digits_add_after(buffer, " launch ", entry->launch);
    if (entry->node != 0)
        digits_add_after(buffer, " node ", entry->node);
    if (entry->replay != 0)
        digits_add_after(buffer, " replay ", entry->replay);
    buffer_add_text(buffer, on_host(entry) ? " host" : " block ");
    if (!on_host(entry) && (entry->block[1] | entry->block[2]) != 0)
        digits_add_triple(buffer, entry->block);
    else if (!on_host(entry))
        digits_add(buffer, entry->block[0]);
    buffer_add_text(buffer, " thread");
}

static void add_thread(struct buffer *buffer, const struct entry *entry, uint32_t lane) {
    if (on_host(entry)) {
        digits_add(buffer, entry->block[0]);
        return;
    }
    uint32_t thread[3];
    record_thread(&(struct devlog_record){entry, lane, 0}, thread);
    if (entry->block_size[1] > 1 || (thread[1] | thread[2]) != 0)
        digits_add_triple(buffer, thread);
    else
        digits_add(buffer, thread[0]);
}

/* Adds what follows the word "thread", such as " 5" or "s 0-7,16". */
static void add_threads(struct buffer *buffer, const struct entry *entry, uint32_t lanes) {
    if ((lanes & (lanes - 1)) != 0)
        buffer_add_char(buffer, 's');
    for (char separator = ' '; lanes != 0; separator = ',') {
        const uint32_t run = lanes & ~(lanes + (lanes & -lanes));
        const uint32_t first = (uint32_t)__builtin_ctz(run), last = 31U - (uint32_t)__builtin_clz(run);
        buffer_add_char(buffer, separator);
        add_thread(buffer, entry, first);
        if (last != first) {
            buffer_add_char(buffer, '-');
            add_thread(buffer, entry, last);
        }
        lanes &= ~run;
    }
}

/* Moves on to the last record in a row that has this one's message, and returns the lanes of them all. It borrows the
 * end of the buffer. */
static uint32_t fold(struct buffer *buffer, struct devlog_record *record) {
    uint32_t lanes = 1U << record->lane;
    const size_t start = buffer->size;
    message_add(buffer, record);
    const size_t end = buffer->size, length = end - start;
    for (struct devlog_record next = *record; record_next(&next); buffer->size = end) {
        message_add(buffer, &next);
        if (buffer->size - end != length ||
            (length > 0 && memcmp(buffer->bytes + start, buffer->bytes + end, length) != 0))
            break;
        lanes |= 1U << next.lane;
        *record = next;
    }
    buffer->size = start;
    return lanes;
}

static bool has_composites(const struct site *site) {
    for (uint32_t i = 0; i < site->argument_count; ++i)
        if (site->arguments[i].shape != NULL)
            return true;
    return false;
}

static void add_message(struct buffer *buffer, const struct devlog_record *record, const struct text_style *style) {
    if (record->entry->site->is_tile && !style->brief && tile_add(buffer, record))
        return;
    const size_t start = buffer->size;
    message_add(buffer, record);
    escape_text_from(buffer, start);
    if (style->brief && has_composites(record->entry->site)) {
        const size_t whole = buffer->size;
        escape_fit(buffer, start, BRIEF_COLUMNS);
        buffer_add_text(buffer, buffer->size < whole ? "..." : "");
    }
}

uint32_t text_add_some(struct buffer *buffer, const struct entry *entry, const struct text_style *style, size_t limit) {
    if (entry->site == NULL) {
        add_loss(buffer, entry, style);
        return 0;
    }
    const size_t prefix_start = buffer->size;
    size_t prefix_length = 0;
    uint32_t left = entry->shown;
    for (struct devlog_record record = records_of(entry); record_next(&record);) {
        if (prefix_length == 0) {
            add_prefix(buffer, entry, style);
            prefix_length = buffer->size - prefix_start;
        } else if (buffer_reserve(buffer, prefix_length) != NULL) {
            buffer_add(buffer, buffer->bytes + prefix_start, prefix_length);
        }
        const uint32_t lanes = style->fold && (left & (left - 1)) != 0 ? fold(buffer, &record) : 1U << record.lane;
        add_threads(buffer, entry, lanes);
        buffer_add_char(buffer, ':');
        add_color(buffer, style, PLAIN);
        buffer_add_char(buffer, ' ');
        add_message(buffer, &record, style);
        buffer_add_char(buffer, '\n');
        left &= ~lanes;
        if (buffer->size >= limit)
            break;
    }
    return left;
}

void text_add_entry(struct buffer *buffer, const struct entry *entry, const struct text_style *style) {
    text_add_some(buffer, entry, style, SIZE_MAX);
}

static void add_tenths(struct buffer *buffer, uint64_t tenths) {
    digits_add(buffer, tenths / 10);
    digits_add_after(buffer, ".", tenths % 10);
}

void text_add_duration(struct buffer *buffer, int64_t ns) {
    const int64_t seconds = ns / NS_PER_S;
    if (ns < NS_PER_MS) {
        buffer_printf(buffer, "%" PRId64 " us", ns > 0 ? ns / NS_PER_US : 0);
    } else if (seconds < 1) {
        buffer_printf(buffer, "%" PRId64 " ms", ns / NS_PER_MS);
    } else if (seconds < 60) {
        add_tenths(buffer, (uint64_t)(ns / (NS_PER_S / 10)));
        buffer_add_text(buffer, " s");
    } else if (seconds < 3600) {
        buffer_printf(buffer, "%" PRId64 " min %02" PRId64 " s", seconds / 60, seconds % 60);
    } else {
        buffer_printf(buffer, "%" PRId64 " h %02" PRId64 " min", seconds / 3600, seconds / 60 % 60);
    }
}

void text_add_fine_duration(struct buffer *buffer, int64_t ns) {
    static const char *const units[] = {" ns", " us", " ms", " s"};
    const uint64_t whole = ns > 0 ? (uint64_t)ns : 0;
    const unsigned digits = digits_count(whole), unit = digits > 9 ? 3 : (digits - 1) / 3;
    const unsigned before = digits - 3 * unit, after = unit == 0 || before >= 4 ? 0 : 4 - before;
    digits_add(buffer, whole / digits_powers[3 * unit]);
    char fraction[4] = ".";
    digits_put_last(fraction + 1, whole / digits_powers[3 * unit - after], after);
    buffer_add(buffer, fraction, after > 0 ? after + 1 : 0);
    buffer_add_text(buffer, units[unit]);
}

static void add_pace(struct buffer *buffer, uint64_t remaining, double per_second) {
    static const char *const units[] = {"/s", "k/s", "M/s", "G/s", "T/s"};
    if (!(per_second > 0 && per_second < 1e15))
        return;
    size_t unit = 0;
    double rate = per_second;
    for (; rate >= 1000 && unit < 4; ++unit)
        rate /= 1000;
    buffer_add_char(buffer, ' ');
    add_tenths(buffer, (uint64_t)(rate * 10 + 0.5));
    buffer_add_text(buffer, units[unit]);
    const double seconds = (double)remaining / per_second;
    if (remaining > 0 && seconds < 1e9) {
        buffer_add_text(buffer, ", ");
        text_add_duration(buffer, (int64_t)(seconds * 1e9));
        buffer_add_text(buffer, " left");
    }
}

void text_add_bar(struct buffer *buffer, const char *label, uint64_t done, uint64_t total, double per_second,
                  unsigned width) {
    /* The gauge's size doesn't depend on the figures after it, so that it stands still as they change. */
    const unsigned percent = message_percent(done, total);
    const unsigned cells = width >= 120 ? 40 : width >= 60 ? (width - 40) / 2 : 0;
    const size_t start = buffer->size;
    escape_add_text(buffer, label, strlen(label));
    escape_fit(buffer, start, width / 2);
    buffer_printf(buffer, " %3u%% ", percent);
    if (cells > 0) {
        buffer_add_char(buffer, '[');
        for (unsigned i = 0; i < cells; ++i)
            buffer_add_char(buffer, i < percent * cells / 100 ? '#' : '-');
        buffer_add_text(buffer, "] ");
    }
    /* A figure that doesn't fit is left out, since part of one would mislead. */
    size_t fitting = buffer->size - 1;
    for (int part = 0; part < 2; ++part) {
        if (part == 0)
            buffer_printf(buffer, "%" PRIu64 "/%" PRIu64, done, total);
        else
            add_pace(buffer, done < total ? total - done : 0, per_second);
        if (escape_fit(buffer, start, UINT32_MAX) <= width)
            fitting = buffer->size;
    }
    if (!buffer->failed)
        buffer->size = fitting;
    escape_fit(buffer, start, width);
}
