/* Chooses which stored records to show. */
#ifndef DEVLOG_READER_FILTER_H
#define DEVLOG_READER_FILTER_H

#include "base/buffer.h"
#include "ring/entry.h"

/* Inclusive. It is ignored unless `given`. */
struct filter_range {
    bool given;
    uint64_t first;
    uint64_t last;
};

struct filter {
    unsigned level;
    const char *file; /* The end of a path, in whole components. NULL for any. */
    size_t file_bytes;
    struct filter_range line;
    const char *text; /* Part of the message. NULL for any. */
    struct filter_range launch;
    struct filter_range block[3];
    struct filter_range thread[3];
    int64_t since_ns;
    int64_t until_ns;
};

#define FILTER_ALL ((struct filter){.since_ns = INT64_MIN, .until_ns = INT64_MAX})

/* Clears the lanes that don't match, and returns whether anything is left. A loss may have held a match, so only the
 * times hide one. No level hides a failure. */
bool filter_apply(const struct filter *filter, struct entry *entry, struct buffer *scratch);

#endif
