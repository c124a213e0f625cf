/* Keeps users' text as text, in a terminal and in JSON. */
#include "base/escape.h"

#include <stdint.h>

#define INVALID UINT32_MAX

/* Reads one character of UTF-8, and returns its length. A byte that begins none is INVALID. */
static size_t decode(const char *bytes, size_t size, uint32_t *code) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t first = (uint8_t)bytes[0];
    const size_t length = first >= 0xf8 ? 0 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 0;
    *code = first < 0x80 ? first : INVALID;
    if (length == 0 || length > size)
        return 1;
    uint32_t value = first & (0x7fU >> length);
    for (size_t i = 1; i < length; ++i) {
        if (((uint8_t)bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | ((uint8_t)bytes[i] & 0x3fU);
    }
    if (value < lowest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *code = value;
    return length;
}

/* The controls are C0, DEL and C1, the separators of lines and paragraphs, and the marks that reorder text. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Returns how many bytes at the start are printable ASCII that needs no escape. It judges eight bytes at a time. */
static inline size_t plain_length(const char *bytes, size_t size, bool json) {
    size_t length = 0;
    for (uint64_t word; length + 8 <= size; length += 8) {
        memcpy(&word, bytes + length, 8);
        uint64_t odd = word | (word - EACH_BYTE(0x20)) | (word + EACH_BYTE(1));
        if (json)
            odd |= ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) | ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
        if ((odd & EACH_BYTE(0x80)) != 0)
            break;
    }
    for (; length < size; ++length) {
        const uint8_t byte = (uint8_t)bytes[length];
        if (byte < 0x20 || byte > 0x7e || (json && (byte == '"' || byte == '\\')))
            break;
    }
    return length;
}

static void add_escaped(struct buffer *buffer, const char *bytes, size_t size, bool json) {
    while (size > 0) {
        size_t length = plain_length(bytes, size, json);
        uint32_t code = ' ';
        if (length == 0)
            length = decode(bytes, size, &code);
        if (code == '\n' || code == '\r' || code == '\t')
            buffer_add_text(buffer, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
        else if (code == '"' || code == '\\')
            buffer_add_text(buffer, code == '"' ? "\\\"" : "\\\\");
        else if (code != INVALID && !is_control(code))
            buffer_add(buffer, bytes, length);
        else if (json || length > 1)
            buffer_printf(buffer, "\\u%04x", code == INVALID ? 0xfffdU : code);
        else
            buffer_printf(buffer, "\\x%02x", (uint8_t)bytes[0]);
        bytes += length;
        size -= length;
    }
}

void escape_add_text(struct buffer *buffer, const char *bytes, size_t size) {
    add_escaped(buffer, bytes, size, false);
}

void escape_add_json(struct buffer *buffer, const char *bytes, size_t size) {
    buffer_add_char(buffer, '"');
    add_escaped(buffer, bytes, size, true);
    buffer_add_char(buffer, '"');
}

static inline void escape_from(struct buffer *buffer, size_t start, bool json) {
    if (start < buffer->size)
        start += plain_length(buffer->bytes + start, buffer->size - start, json);
    if (start >= buffer->size)
        return;
    struct buffer raw = {0};
    buffer_add(&raw, buffer->bytes + start, buffer->size - start);
    buffer->size = start;
    buffer->failed |= raw.failed;
    add_escaped(buffer, raw.bytes, raw.size, json);
    buffer_free(&raw);
}

void escape_text_from(struct buffer *buffer, size_t start) {
    escape_from(buffer, start, false);
}

void escape_json_from(struct buffer *buffer, size_t start) {
    escape_from(buffer, start, true);
}

unsigned escape_fit(struct buffer *buffer, size_t start, unsigned most) {
    unsigned columns = 0;
    while (start < buffer->size) {
        uint32_t code;
        const size_t length = decode(buffer->bytes + start, buffer->size - start, &code);
        const unsigned width = code >= 0x1100 ? 2 : 1; /* U+1100 is the first wide character. */
        if (columns + width > most)
            break;
        columns += width;
        start += length;
    }
    buffer->size = start;
    return columns;
}
