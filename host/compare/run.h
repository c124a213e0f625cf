/* One of the two runs that are compared. It is read once, into a spool, and what it holds is noted on the way.
 *
 * A run belongs to one thread at a time, and its merge must outlive it. */
#ifndef DEVLOG_COMPARE_RUN_H
#define DEVLOG_COMPARE_RUN_H

#include "compare/catalog.h"
#include "compare/coverage.h"
#include "compare/groups.h"
#include "compare/sorter.h"
#include "render/filter.h"

#define NO_GAP UINT64_MAX

/* The records of one ring. */
struct stream {
    const struct ring *ring;
    uint32_t process; /* The index of its source in the merge. */
    uint32_t pair;    /* The index of its struct stream_pair. */
    uint64_t next_seq;
    uint64_t first_gap; /* The seq of the first record that is missing, or NO_GAP. */
    uint64_t gaps_end;  /* The seq after the last that is known to be missing. */
    bool open_ended;    /* More may have been logged after its last record, or may yet be. */
    bool resumed;       /* Logging was stopped and started again, and its earlier records went elsewhere. */
    bool chosen;        /* Some of its records passed the filter. */
    bool unnumbered;    /* Some of those have no launch's number. */
    bool overlapping;   /* A grid logged after a later one had, so launches ran side by side or were replayed. */
    uint64_t last_grid;

    struct buffer launches; /* A struct known_launch for each launch that its journal held. */
    uint64_t last_launch;   /* The highest launch that a record names. */

    uint32_t first_tid;
    bool several_threads; /* It is the host's, and a thread other than `first_tid` has logged. */
    struct table threads; /* If that is so in either run, this maps each thread's id to a number that both share. */

    /* Each ring samples for itself. These map the index of a sampled statement's pair to its records here, and to a
     * hash of the last thread that made one. */
    struct table sample_counts;
    struct table sample_threads;
};

struct run {
    struct merge *merge;
    struct catalog catalog;
    struct coverage coverage;
    struct buffer streams; /* A struct stream for each ring. */
    struct table stream_of_ring;
    size_t launch_count; /* How many launches the streams hold in all. */
    bool resumed;        /* Some stream is, so the counts of failures may include earlier ones. */
    bool has_bars;       /* Some records of progress bars were left out. */
    struct spool spool;  /* The chosen entries, as items that have only their stream and their statement. */
    uint64_t spool_end;
    uint32_t *pair_of_statement; /* For each statement in the catalog, the index of its struct statement_pair. */
    struct sorter *sorter;
};

/* Reads the merge to its end. Set `merge` and `spool.scratch`, and zero the rest, first. Failures go to the scratch. */
void run_read(struct run *run, const struct filter *filter);

void run_free(struct run *run);

static inline size_t run_stream_count(const struct run *run) {
    return ITEM_COUNT(struct stream, run->streams);
}

static inline struct stream *run_stream(const struct run *run, size_t index) {
    return &ITEMS(struct stream, run->streams)[index];
}

static inline bool stream_is_host(const struct stream *stream) {
    return stream->ring->identity.device < 0;
}

#endif
