/* Writes records as JSON. These keep no state, so any thread may call them. */
#ifndef DEVLOG_RENDER_JSON_H
#define DEVLOG_RENDER_JSON_H

#include "base/buffer.h"
#include "ring/record.h"

/* Adds one object, with no newline. For a loss, pass any record of its entry. */
void json_add_record(struct buffer *buffer, const struct devlog_record *record);

/* Adds the fields that say when and in which process something happened, each after a comma. */
void json_add_source(struct buffer *buffer, const struct ring *ring, int64_t time_ns);

void json_add_value(struct buffer *buffer, const struct value *value);

/* JSON_EXACT is for Python's parser. It has NaN, Infinity and integers of any size as numbers, and not as strings. */
enum json_dialect { JSON_STANDARD, JSON_EXACT };

void json_add_record_as(struct buffer *buffer, const struct devlog_record *record, enum json_dialect dialect);

/* Adds a line for each shown record, or one for a loss. */
void json_add_entry(struct buffer *buffer, const struct entry *entry, enum json_dialect dialect);

/* Adds a number. One beyond 2^53 is added as a string, since a reader's doubles would round it. */
void json_add_unsigned(struct buffer *buffer, uint64_t number);

#endif
