/* Prints the library's own messages on stderr, from any thread. A message never raises a signal or changes errno, and
 * it is dropped if stderr takes nothing for a second. */
#ifndef DEVLOG_BASE_NOTICE_H
#define DEVLOG_BASE_NOTICE_H

#include "base/buffer.h"

#include <stdarg.h>

/* Adds "devlog: ", the escaped words, and a newline. */
void notice_add(struct buffer *line, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* Prints one line, after "devlog: ". Control characters in it are escaped. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints whole lines as they are. Returns whether stderr took them all. */
bool notice_lines(const char *text, size_t size);

/* Sends all later messages to `to` in place of stderr, or to stderr again if it is NULL. `to` must not block. */
void notice_divert(void (*to)(const char *text, size_t size));

#endif
