/* Formats a record's message. A stored format is data, so none of it reaches libc. */
#include "render/message.h"

#include "render/conversion.h"
#include "render/digits.h"
#include "render/text.h"

void message_add_value(struct buffer *buffer, const struct value *value) {
    conversion_add(buffer, &conversion_natural, value);
}

static const struct value *take(const struct values *values, uint32_t *next) {
    return *next < values->count ? &values->of[(*next)++] : NULL;
}

static void add_converted(struct buffer *buffer, struct conversion *conversion, const struct values *values,
                          uint32_t *next) {
    const struct value *value = take(values, next);
    bool suits = true;
    if (value != NULL && conversion->width == CONVERSION_STAR) {
        suits &= conversion_set_width(conversion, value);
        value = take(values, next);
    }
    if (value != NULL && conversion->precision == CONVERSION_STAR) {
        suits &= conversion_set_precision(conversion, value);
        value = take(values, next);
    }
    if (value != NULL && suits && conversion_add(buffer, conversion, value))
        return;
    buffer_printf(buffer, "%%!%c(", conversion->letter);
    if (value != NULL)
        message_add_value(buffer, value);
    buffer_add_text(buffer, value != NULL ? ")" : "missing)");
}

void message_add_format(struct buffer *buffer, const char *format, const struct values *values) {
    uint32_t next = 0;
    bool ran_out = false;
    for (;;) {
        const char *percent = strchrnul(format, '%');
        buffer_add(buffer, format, (size_t)(percent - format));
        if (*percent == '\0')
            break;
        if (percent[1] == '%') {
            buffer_add_char(buffer, '%');
            format = percent + 2;
            continue;
        }
        struct conversion conversion;
        format = conversion_read(percent + 1, &conversion);
        /* Only the first missing value is spelled out, so that a message is never much longer than its format. */
        if (conversion.letter == '\0' || ran_out) {
            buffer_add(buffer, percent, (size_t)(format - percent));
        } else if (values == NULL) {
            buffer_add_char(buffer, '?');
        } else {
            ran_out = next == values->count;
            add_converted(buffer, &conversion, values, &next);
        }
    }
    for (; values != NULL && next < values->count; ++next) {
        buffer_add_text(buffer, "%!(extra ");
        message_add_value(buffer, &values->of[next]);
        buffer_add_char(buffer, ')');
    }
}

void message_add_formatted(struct buffer *buffer, const struct devlog_record *record) {
    const struct site *site = record->entry->site;
    if (site == NULL)
        return;
    if (site->kind == DEVLOG_SITE_PROGRESS) {
        buffer_add_text(buffer, site->format);
    } else if (record->entry->body == NULL) {
        message_add_format(buffer, site->format, NULL);
    } else {
        struct values values;
        record_values(record, &values);
        message_add_format(buffer, site->format, &values);
    }
}

bool message_read_bar(const struct devlog_record *record, struct bar_reading *reading) {
    const struct site *site = record->entry->site;
    if (site == NULL || site->kind != DEVLOG_SITE_PROGRESS)
        return false;
    *reading = (struct bar_reading){record_number(record, 0).bits[0], record_number(record, 1).bits[0],
                                    (uint16_t)record_number(record, 2).bits[0]};
    return true;
}

unsigned message_percent(uint64_t done, uint64_t total) {
    return done >= total ? 100 : (unsigned)((unsigned_128)done * 100 / total);
}

static void add_loss(struct buffer *buffer, const struct entry *entry) {
    if (entry->count == 0 && !entry->exact) {
        buffer_add_text(buffer, "records may have been lost");
    } else {
        digits_add_after(buffer, entry->exact ? "lost " : "lost at least ", entry->count);
        buffer_add_text(buffer, entry->count == 1 ? " record" : " records");
    }
    const struct ring_header *header = entry->ring->header;
    if (entry->ring->damaged)
        buffer_add_text(buffer, "; the file is damaged");
    else if (ring_sites_full(entry->ring))
        buffer_add_text(buffer, "; the table of statements is full, so new ones can't log: compile some out with "
                                "DEVLOG_MIN_LEVEL");
    else if (header->state.overwrites != 0)
        buffer_add_text(buffer, "; to keep more, raise DEVLOG_RING_SIZE or set DEVLOG_ON_FULL=wait");
    else
        buffer_add_text(buffer, "; to keep more, raise DEVLOG_RING_SIZE (DEVLOG_ON_FULL=wait waits only for a live "
                                "output that moves)");
}

void message_add(struct buffer *buffer, const struct devlog_record *record) {
    const struct site *site = record->entry->site;
    if (site == NULL) {
        add_loss(buffer, record->entry);
        return;
    }
    if (site_is_failure(site)) {
        buffer_add_text(buffer, site->expression);
        buffer_add_text(buffer, site->kind == DEVLOG_SITE_ASSERT ? ": assertion failed" : ": expectation failed");
        buffer_add_text(buffer, site->format[0] != '\0' ? ": " : "");
    }
    message_add_formatted(buffer, record);
    struct span_time span;
    if (record_span(record, &span)) {
        buffer_add_text(buffer, " took ");
        text_add_fine_duration(buffer, span.duration_ns);
    }
    struct bar_reading reading;
    if (message_read_bar(record, &reading)) {
        digits_add_after(buffer, " ", message_percent(reading.done, reading.total));
        digits_add_after(buffer, "% ", reading.done);
        digits_add_after(buffer, "/", reading.total);
        if (reading.round != 0)
            digits_add_after(buffer, " round ", reading.round);
    }
}

void message_add_bare(struct buffer *buffer, const struct devlog_record *record) {
    const struct site *site = record->entry->site;
    const bool has_fields = site != NULL && (site_is_failure(site) || site->kind == DEVLOG_SITE_SPAN);
    (has_fields ? message_add_formatted : message_add)(buffer, record);
}
