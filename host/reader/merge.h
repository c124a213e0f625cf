/* Reads several processes as one log, in order of time. A merge belongs to one thread, and owns its sources. */
#ifndef DEVLOG_READER_MERGE_H
#define DEVLOG_READER_MERGE_H

#include "reader/source.h"

/* Zero a merge to begin. */
struct merge {
    size_t count;
    struct source **sources;
    struct source *taken; /* The source whose entry was last given, which has yet to be advanced. */
};

/* Takes a source, joining it to an earlier part of the same process. The merge owns it even on failure. */
bool merge_add(struct merge *merge, struct source *source, struct problem *problem);
void merge_close(struct merge *merge);

bool merge_has_process(const struct merge *merge, int32_t pid, int64_t start_ns);

/* The next entry or loss, valid until the next call, or NULL if there is none for now. */
const struct entry *merge_next(struct merge *merge);

/* Calls source_refresh on every source. The last entry that was given is no longer valid. */
void merge_refresh(struct merge *merge, enum ring_part part);
bool merge_ended(const struct merge *merge);

/* The time that the sources describe. It is now, unless every running process among them is a saved copy, in which case
 * it is when the latest of those was last seen alive. */
int64_t merge_now_ns(const struct merge *merge);

#endif
