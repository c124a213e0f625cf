/* The library's own words on stderr. They never raise SIGPIPE, and they give up on a stderr that is blocked. */
#ifndef DEVLOG_BASE_NOTICE_H
#define DEVLOG_BASE_NOTICE_H

#include "base/buffer.h"

#include <stdarg.h>

/* Adds "devlog: ", the escaped words, and a newline. */
void notice_add(struct buffer *line, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* One line, after "devlog: ". Control characters in it are escaped. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whole lines, as they are. */
void notice_lines(const char *text, size_t size);

#endif
