/* A growing run of bytes. */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

char *buffer_grow(struct buffer *buffer, size_t more) {
    const size_t capacity = (buffer->size + more) * 2 + 256;
    char *bytes = more < SIZE_MAX / 4 ? realloc(buffer->bytes, capacity) : NULL;
    if (bytes == NULL) {
        buffer->failed = true;
        return NULL;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return bytes + buffer->size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *to = length >= 0 ? buffer_reserve(buffer, (size_t)length) : NULL;
    if (to == NULL)
        return;
    va_start(args, format);
    buffer->size += (size_t)vsnprintf(to, (size_t)length + 1, format, args);
    va_end(args);
}

const char *buffer_text(struct buffer *buffer) {
    char *end = buffer_reserve(buffer, 0);
    if (end == NULL)
        return "";
    *end = '\0';
    return buffer->bytes;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
