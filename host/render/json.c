/* Records as JSON. */
#include "render/json.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/parse.h"
#include "render/digits.h"
#include "render/message.h"
#include "render/real.h"

/* Whether this thread is writing JSON_EXACT. */
static _Thread_local bool exact;

static void add_integer(struct buffer *buffer, bool negative, uint64_t magnitude) {
    const char *quote = magnitude > UINT64_C(1) << 53 && !exact ? "\"" : "";
    buffer_add_text(buffer, quote);
    digits_add_after(buffer, negative ? "-" : "", magnitude);
    buffer_add_text(buffer, quote);
}

void json_add_unsigned(struct buffer *buffer, uint64_t number) {
    add_integer(buffer, false, number);
}

static inline void add_number(struct buffer *buffer, const char *key, uint64_t number) {
    buffer_add_text(buffer, key);
    json_add_unsigned(buffer, number);
}

static inline void add_if_known(struct buffer *buffer, const char *key, uint64_t number) {
    if (number != 0)
        add_number(buffer, key, number);
}

/* This avoids gmtime_r, which takes a lock. Years here start on 1 March, so that a leap day is the last of its year. */
static void add_time(struct buffer *buffer, int64_t time_ns) {
    uint64_t ns, second;
    const uint64_t days = (uint64_t)(digits_split(digits_split(time_ns, NS_PER_S, &ns), 86400, &second) + 719468);
    const uint64_t century = (4 * days + 3) / 146097, of_century = (4 * days + 3) % 146097 / 4;
    const uint64_t year = (4 * of_century + 3) / 1461, of_year = (4 * of_century + 3) % 1461 / 4;
    const uint64_t month = (5 * of_year + 2) / 153, of_month = (5 * of_year + 2) % 153 / 5;
    char text[] = "\"0000-00-00T00:00:00.000000000Z\"";
    digits_put_last(text + 1, century * 100 + year + (month >= 10), 4);
    digits_put_last(text + 6, (month + 2) % 12 + 1, 2);
    digits_put_last(text + 9, of_month + 1, 2);
    digits_put_time_of_day(text + 12, second);
    digits_put_last(text + 21, ns, 9);
    buffer_add(buffer, text, sizeof text - 1);
}

static void add_real(struct buffer *buffer, struct real real) {
    if (real.kind != REAL_FINITE) {
        const char *name = real.kind == REAL_NAN ? "NaN" : real.negative ? "-Infinity" : "Infinity";
        buffer_printf(buffer, exact ? "%s" : "\"%s\"", name);
        return;
    }
    char text[REAL_MAX_BYTES];
    const size_t length = real_put_shortest(text, &real);
    buffer_add_text(buffer, real.negative ? "-" : "");
    buffer_add(buffer, text, length);
    if (memchr(text, '.', length) == NULL && memchr(text, 'e', length) == NULL)
        buffer_add_text(buffer, ".0"); /* Parsers then keep it floating, and keep the sign of a zero. */
}

static void add_component(struct buffer *buffer, const struct value *value, uint64_t bits) {
    const bool negative = value_is_signed(value) && bits >> 63 != 0;
    if (value_is_floating(value))
        add_real(buffer, real_from_bits(value->scalar, bits));
    else if (value->scalar == DEVLOG_SCALAR_BOOL)
        buffer_add_text(buffer, bits != 0 ? "true" : "false");
    else if (value->scalar == DEVLOG_SCALAR_POINTER)
        buffer_printf(buffer, "\"0x%llx\"", (unsigned long long)bits);
    else if (value->scalar == DEVLOG_SCALAR_CHAR && bits < 0x80)
        escape_add_json(buffer, &(char){(char)bits}, 1);
    else
        add_integer(buffer, negative, negative ? -bits : bits);
}

static size_t begin_string(struct buffer *buffer) {
    buffer_add_char(buffer, '"');
    return buffer->size;
}

static void end_string(struct buffer *buffer, size_t start) {
    escape_json_from(buffer, start);
    buffer_add_char(buffer, '"');
}

static void add_wide_integer(struct buffer *buffer, const struct value *value) {
    const bool negative = value_is_signed(value) && value->bits[1] >> 63 != 0;
    const unsigned_128 bits = value_integer(value, 0), magnitude = negative ? -bits : bits;
    if (magnitude >> 64 == 0) {
        add_integer(buffer, negative, (uint64_t)magnitude);
        return;
    }
    buffer_add_text(buffer, exact ? "" : "\"");
    message_add_value(buffer, value);
    buffer_add_text(buffer, exact ? "" : "\"");
}

/* A list holds only the elements that are at hand, so that they all have one type. add_cuts speaks of the rest. */
static void add_composite(struct buffer *buffer, const struct value *value) {
    const bool is_object = value_has_names(value);
    buffer_add_char(buffer, is_object ? '{' : '[');
    for (struct value_part part = {0}; value_next_part(value, &part);) {
        buffer_add_text(buffer, part.done > 1 ? "," : "");
        if (is_object) {
            escape_add_json_after(buffer, "", part.field->field_name);
            buffer_add_char(buffer, ':');
        }
        json_add_value(buffer, &part.value);
    }
    buffer_add_char(buffer, is_object ? '}' : ']');
}

void json_add_value(struct buffer *buffer, const struct value *value) {
    if (value_is_composite(value)) {
        add_composite(buffer, value);
    } else if (value_has_128_bits(value)) {
        add_wide_integer(buffer, value);
    } else if (value->scalar == DEVLOG_SCALAR_STRING && value->text == NULL) {
        buffer_add_text(buffer, "null");
    } else if (value->scalar == DEVLOG_SCALAR_STRING) {
        const size_t start = begin_string(buffer);
        message_add_value(buffer, value);
        end_string(buffer, start);
    } else if (value->components == 1) {
        add_component(buffer, value, value->bits[0]);
    } else {
        for (unsigned i = 0; i < value->components; ++i) {
            buffer_add_char(buffer, i == 0 ? '[' : ',');
            add_component(buffer, value, value->bits[i]);
        }
        buffer_add_char(buffer, ']');
    }
}

/* Adds the field "cut", if any argument lacks elements. */
static void add_cuts(struct buffer *buffer, const struct site *site, const struct values *values) {
    const size_t start = buffer->size;
    for (uint32_t i = 0; i < values->count; ++i) {
        const struct value_extent extent = value_extent(&values->of[i]);
        if (extent.present == extent.elements)
            continue;
        escape_add_json_after(buffer, buffer->size == start ? ",\"cut\":{" : ",", site->arguments[i].name);
        add_number(buffer, ":{\"elements\":", extent.elements);
        add_number(buffer, ",\"shown\":", extent.present);
        add_number(buffer, ",\"lost\":", extent.sent - extent.present);
        buffer_add_char(buffer, '}');
    }
    buffer_add_text(buffer, buffer->size != start ? "}" : "");
}

static void add_arguments(struct buffer *buffer, const struct devlog_record *record) {
    const struct site *site = record->entry->site;
    struct values values;
    values.count = 0;
    if (site->kind != DEVLOG_SITE_NOTE && record->entry->body != NULL)
        record_values(record, &values);
    buffer_add_text(buffer, ",\"args\":{");
    for (uint32_t i = 0; i < values.count; ++i) {
        escape_add_json_after(buffer, i == 0 ? "" : ",", site->arguments[i].name);
        buffer_add_char(buffer, ':');
        json_add_value(buffer, &values.of[i]);
    }
    buffer_add_char(buffer, '}');
    if (site->sequence_count > 0)
        add_cuts(buffer, site, &values);
}

static void add_span(struct buffer *buffer, const struct entry *entry, const struct span_time *span) {
    add_number(buffer, ",\"duration_ns\":", (uint64_t)span->duration_ns);
    if (entry->ring->identity.device >= 0) {
        add_number(buffer, ",\"sm\":", span->sm);
        add_number(buffer, ",\"warp\":", entry->warp);
    }
}

static void add_origin(struct buffer *buffer, const struct devlog_record *record) {
    const struct entry *entry = record->entry;
    escape_add_json_after(buffer, ",\"file\":", entry->site->file);
    add_number(buffer, ",\"line\":", entry->site->line);
    escape_add_json_after(buffer, ",\"function\":", entry->site->function);
    if (entry->ring->identity.device < 0) {
        add_number(buffer, ",\"tid\":", entry->block[0]);
        return;
    }
    uint32_t thread[3];
    record_thread(record, thread);
    add_number(buffer, ",\"grid_id\":", entry->grid_id);
    buffer_add_text(buffer, ",\"block\":");
    digits_add_triple(buffer, entry->block);
    buffer_add_text(buffer, ",\"thread\":");
    digits_add_triple(buffer, thread);
    add_if_known(buffer, ",\"launch\":", entry->launch);
    add_if_known(buffer, ",\"graph\":", entry->graph);
    add_if_known(buffer, ",\"node\":", entry->node);
    add_if_known(buffer, ",\"replay\":", entry->replay);
}

void json_add_source(struct buffer *buffer, const struct ring *ring, int64_t time_ns) {
    const struct ring_identity *identity = &ring->identity;
    buffer_add_text(buffer, ",\"time\":");
    add_time(buffer, time_ns);
    escape_add_json_after(buffer, ",\"host\":", identity->host);
    add_number(buffer, ",\"pid\":", (uint32_t)identity->pid);
    if (identity->rank >= 0)
        add_number(buffer, ",\"rank\":", (uint32_t)identity->rank);
    if (identity->device >= 0)
        add_number(buffer, ",\"device\":", (uint32_t)identity->device);
}

void json_add_record(struct buffer *buffer, const struct devlog_record *record) {
    const struct entry *entry = record->entry;
    const struct site *site = entry->site;
    const bool failure = site != NULL && site_is_failure(site);
    struct bar_reading reading;
    const bool progress = site != NULL && message_read_bar(record, &reading);
    struct span_time span;
    const bool is_span = record_span(record, &span);

    escape_add_json_after(buffer, "{\"kind\":",
                          site == NULL ? "loss"
                          : failure    ? "failure"
                          : progress   ? "progress"
                          : is_span    ? "span"
                                       : "log");
    add_number(buffer, ",\"seq\":", site == NULL ? entry->seq : record_seq(record));
    json_add_source(buffer, entry->ring, entry->time_ns);
    if (site != NULL)
        escape_add_json_after(buffer, ",\"level\":", level_name(site->level));

    buffer_add_text(buffer, ",\"message\":");
    const size_t start = begin_string(buffer);
    message_add_bare(buffer, record);
    end_string(buffer, start);

    if (failure) {
        escape_add_json_after(buffer, ",\"expression\":", site->expression);
        buffer_add_text(buffer, site->kind == DEVLOG_SITE_ASSERT ? ",\"fatal\":true" : ",\"fatal\":false");
    } else if (progress) {
        escape_add_json_after(buffer, ",\"label\":", site->format);
        add_number(buffer, ",\"done\":", reading.done);
        add_number(buffer, ",\"total\":", reading.total);
        add_number(buffer, ",\"round\":", reading.round);
    } else if (is_span) {
        add_span(buffer, entry, &span);
    }
    if (site == NULL) {
        add_number(buffer, ",\"count\":", entry->count);
        buffer_add_text(buffer, entry->exact ? ",\"exact\":true" : ",\"exact\":false");
    } else {
        add_arguments(buffer, record);
        add_origin(buffer, record);
    }
    buffer_add_char(buffer, '}');
}

void json_add_record_as(struct buffer *buffer, const struct devlog_record *record, enum json_dialect dialect) {
    exact = dialect == JSON_EXACT;
    json_add_record(buffer, record);
    exact = false;
}

void json_add_entry(struct buffer *buffer, const struct entry *entry, enum json_dialect dialect) {
    for (struct devlog_record record = records_of(entry); record_next_or_loss(&record);) {
        json_add_record_as(buffer, &record, dialect);
        buffer_add_char(buffer, '\n');
    }
}
