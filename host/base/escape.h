/* Escapes users' text, so that it stays text in a terminal and in JSON. */
#ifndef DEVLOG_BASE_ESCAPE_H
#define DEVLOG_BASE_ESCAPE_H

#include "base/buffer.h"

/* Adds text for a terminal, in which control characters and invalid UTF-8 become \n, \x1b and the like. */
void escape_add_text(struct buffer *buffer, const char *bytes, size_t size);

/* Adds a JSON string, with its quotes. */
void escape_add_json(struct buffer *buffer, const char *bytes, size_t size);

/* Adds some JSON as it is, such as a key, and then a JSON string of text that ends in NUL. */
static inline void escape_add_json_after(struct buffer *buffer, const char *json, const char *text) {
    buffer_add_text(buffer, json);
    escape_add_json(buffer, text, strlen(text));
}

/* These escape, in place, what was added after `start`. The second adds no quotes. */
void escape_text_from(struct buffer *buffer, size_t start);
void escape_json_from(struct buffer *buffer, size_t start);

/* Cuts escaped text, added after `start`, to `most` columns. Returns how many it may take, erring high. */
unsigned escape_fit(struct buffer *buffer, size_t start, unsigned most);

#endif
