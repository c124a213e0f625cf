/* Splits the text of a macro's arguments into the expressions that name them. */
#ifndef DEVLOG_RING_NAMES_H
#define DEVLOG_RING_NAMES_H

#include <stddef.h>

struct span {
    const char *text;
    size_t length;
};

/* Stores the first `most` pieces, trimmed, and returns how many there are. `expected` settles whether a comma between
 * < and > separates two arguments. */
size_t names_split(const char *text, size_t expected, struct span *pieces, size_t most);

#endif
