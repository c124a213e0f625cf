/* The form of devlog's own lines on stderr. */
#ifndef DEVLOG_BASE_NOTICE_H
#define DEVLOG_BASE_NOTICE_H

#include "base/buffer.h"

#include <stdarg.h>

typedef void notice_escape(struct buffer *buffer, const char *bytes, size_t size);

/* Adds "devlog: ", the words as `escape` gives them, and a newline. */
void notice_add(struct buffer *line, notice_escape *escape, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

#endif
