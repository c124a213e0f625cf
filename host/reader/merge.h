/* Several processes, read as one log in order of time. */
#ifndef DEVLOG_READER_MERGE_H
#define DEVLOG_READER_MERGE_H

#include "reader/source.h"

/* Zero it to begin. */
struct merge {
    size_t count;
    struct source **sources;
    struct source *taken; /* The one whose entry was last given. */
};

/* Takes a source, joining it to an earlier part of the same process. It owns the source even when it fails. */
bool merge_add(struct merge *merge, struct source *source, struct problem *problem);
void merge_close(struct merge *merge);

bool merge_has_process(const struct merge *merge, int32_t pid, int64_t start_ns);

/* The next entry or loss, valid until the next call, or NULL if there is none for now. */
const struct entry *merge_next(struct merge *merge);

void merge_refresh(struct merge *merge, enum ring_part part);
bool merge_ended(const struct merge *merge);

/* The moment that the sources describe: now, unless every running process among them is a saved copy. */
int64_t merge_now_ns(const struct merge *merge);

#endif
