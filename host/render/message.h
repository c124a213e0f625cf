/* Formats a record's message, as printf would. The result is raw: the caller escapes it for its medium. */
#ifndef DEVLOG_RENDER_MESSAGE_H
#define DEVLOG_RENDER_MESSAGE_H

#include "base/buffer.h"
#include "ring/record.h"

/* Adds the message of any kind of record. A failure's message begins with its expression, and that of a loss names the
 * setting that cures it. A span's ends with its duration. */
void message_add(struct buffer *buffer, const struct devlog_record *record);

/* Adds only the site's format with the record's values, whatever the kind of record. */
void message_add_formatted(struct buffer *buffer, const struct devlog_record *record);

/* Adds the message of a record's JSON, which leaves out what has a field of its own there. */
void message_add_bare(struct buffer *buffer, const struct devlog_record *record);

/* Adds one value, as %v prints it. */
void message_add_value(struct buffer *buffer, const struct value *value);

/* Adds any format with any values. A mismatch prints as %!d(1.5), %!d(missing) or %!(extra 7), and %n as itself.
 * With NULL for `values`, which are then unknown, each conversion prints as "?". */
void message_add_format(struct buffer *buffer, const char *format, const struct values *values);

struct bar_reading {
    uint64_t done;
    uint64_t total;
    uint16_t round; /* Rounds count from 0, and wrap. */
};

/* Whether a reading is further on than another of the same bar. */
static inline bool bar_is_ahead(const struct bar_reading *one, const struct bar_reading *other) {
    return one->round != other->round ? (uint16_t)(one->round - other->round) < 0x8000 : one->done > other->done;
}

/* Reads a progress record. Returns false for any other kind. */
bool message_read_bar(const struct devlog_record *record, struct bar_reading *reading);

/* The percentage is rounded down, so that 100 means finished. */
unsigned message_percent(uint64_t done, uint64_t total);

#endif
