/* The library's own words on stderr. They never raise SIGPIPE, and they give up on a stderr that is blocked. */
#ifndef DEVLOG_RUNTIME_SAY_H
#define DEVLOG_RUNTIME_SAY_H

#include <stddef.h>

/* One line, after "devlog: ". Control characters in it are escaped. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whole lines, as they are. */
void say_lines(const char *text, size_t size);

#endif
