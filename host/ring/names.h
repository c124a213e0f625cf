/* Splits the text of a macro's arguments into the expressions that name them. */
#ifndef DEVLOG_RING_NAMES_H
#define DEVLOG_RING_NAMES_H

#include <stddef.h>

struct span {
    const char *text;
    size_t length;
};

/* Splits `text` at its top-level commas. It stores the first `most` pieces, trimmed, and returns how many there are. If
 * that gives more than `expected`, commas between < and > are taken to belong to templates. */
size_t names_split(const char *text, size_t expected, struct span *pieces, size_t most);

#endif
