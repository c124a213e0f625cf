/* The form of devlog's own lines on stderr. */
#include "base/notice.h"

#include "base/problem.h"

#include <stdio.h>

void notice_add(struct buffer *line, notice_escape *escape, const char *format, va_list args) {
    char words[2 * sizeof(struct problem)];
    (void)vsnprintf(words, sizeof words, format, args);
    buffer_add_text(line, "devlog: ");
    escape(line, words, strlen(words));
    buffer_add_char(line, '\n');
}
