/* A growing run of bytes. Zero it to begin. When memory runs out it sets `failed`, and drops what doesn't fit. */
#ifndef DEVLOG_BASE_BUFFER_H
#define DEVLOG_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

/* A buffer can serve as an array of `type`. ORDER gives -1, 0 or 1, for sorting one. */
#define ITEMS(type, buffer) ((type *)(void *)(buffer).bytes)
#define ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The slow path of buffer_reserve. */
char *buffer_grow(struct buffer *buffer, size_t more);

/* Returns room for `more` bytes after the end, or NULL. The caller adds what it used to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more) {
    return buffer->capacity - buffer->size > more ? buffer->bytes + buffer->size : buffer_grow(buffer, more);
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    char *to = buffer_reserve(buffer, size);
    if (to != NULL && size > 0) {
        memcpy(to, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}
static inline void buffer_add_char(struct buffer *buffer, char letter) {
    buffer_add(buffer, &letter, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns the bytes so far, with a NUL after them. */
const char *buffer_text(struct buffer *buffer);

void buffer_free(struct buffer *buffer);

#endif
