/* Writes the keys and plain values of the report's JSON. Only the files that write that JSON include this. */
#ifndef DEVLOG_REPORT_JSON_FIELDS_H
#define DEVLOG_REPORT_JSON_FIELDS_H

#include "base/clock.h"
#include "base/escape.h"
#include "render/digits.h"
#include "render/json.h"

#include <inttypes.h>

/* Adds a comma, unless the next item is the first in its object or array, or follows a key. */
static inline void add_separator(struct buffer *out) {
    if (out->size > 0 && strchr("[{:", out->bytes[out->size - 1]) == NULL)
        buffer_add_char(out, ',');
}

static inline void add_key(struct buffer *out, const char *key) {
    add_separator(out);
    escape_add_json(out, key, strlen(key));
    buffer_add_char(out, ':');
}

static inline void open_array(struct buffer *out, const char *key) {
    add_key(out, key);
    buffer_add_char(out, '[');
}

static inline void open_object(struct buffer *out) {
    add_separator(out);
    buffer_add_char(out, '{');
}

static inline void add_text(struct buffer *out, const char *key, const char *text) {
    add_key(out, key);
    escape_add_json(out, text, strlen(text));
}

static inline void add_count(struct buffer *out, const char *key, uint64_t count) {
    add_key(out, key);
    json_add_unsigned(out, count);
}

static inline void add_signed(struct buffer *out, const char *key, int32_t number) {
    add_key(out, key);
    buffer_printf(out, "%" PRId32, number);
}

static inline void add_address(struct buffer *out, const char *key, uint64_t address) {
    add_key(out, key);
    buffer_printf(out, "\"0x%" PRIx64 "\"", address);
}

static inline void add_offset(struct buffer *out, const char *key, uint64_t address, uint64_t base) {
    add_key(out, key);
    buffer_printf(out, "%" PRId64, (int64_t)(address - base));
}

static inline void add_bool(struct buffer *out, const char *key, bool truth) {
    add_key(out, key);
    buffer_add_text(out, truth ? "true" : "false");
}

/* The number is printed from integers, since the program's locale could make %f print a decimal comma. */
static inline void add_seconds(struct buffer *out, const char *key, int64_t ns) {
    add_key(out, key);
    buffer_printf(out, "%" PRId64 ".%03" PRId64, ns / NS_PER_S, ns % NS_PER_S / NS_PER_MS);
}

static inline void add_triple(struct buffer *out, const uint32_t triple[3]) {
    add_separator(out);
    digits_add_triple(out, triple);
}

/* Bit N of `indices` stands for the warp that has index N in its block. */
static inline void add_warp_indices(struct buffer *out, uint32_t indices) {
    open_array(out, "warp_indices");
    for (uint32_t index = 0; index < 32; ++index)
        if ((indices >> index & 1U) != 0) {
            add_separator(out);
            json_add_unsigned(out, index);
        }
    buffer_add_char(out, ']');
}

#endif
