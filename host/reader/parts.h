/* What a source is made of. Only source.c and parts.c include this. */
#ifndef DEVLOG_READER_PARTS_H
#define DEVLOG_READER_PARTS_H

#include "archive/series.h"
#include "reader/source.h"

struct archive_part {
    struct process process; /* The rings that the archive's chunks have built so far. */
    struct archive_reader *reader;
    struct archive_key key;
    struct problem told; /* What source_rotation last said. */
    bool live;           /* A process was still writing the archive at the last look. */
    bool read;           /* Everything that will be taken from the archive has been. */
    bool chunks_damaged; /* Records were lost to damage, which the rings can't make up for as they can for a cut. */
    bool cut;            /* Reading stopped where the file does, with no end chunk. */
};

/* How one ring's file is being read. */
struct strand {
    struct ring *shown;    /* The view that callers see: the archive's if there is one, and otherwise the file's. */
    uint64_t archived_seq; /* The archive has given the records before this one. */
    uint64_t announced;    /* How many launches the ring had when the watcher of the tables was last called. */
};

struct source {
    struct archive_part *archive; /* Either this or `files` may be NULL. */
    struct process *files;
    bool files_named;       /* The user named the rings, so a cut in the archive is not worth a warning. */
    struct strand *strands; /* This and `readers` have an element for each ring in `files`. */
    struct reader **readers;
    size_t strand_count;
    size_t reader_count;

    bool following;
    bool finishing; /* The rings' readers have been told where to stop. */
    bool ended;
    bool out_of_memory;
    const struct entry *next; /* What source_peek last returned, until source_advance. */
    size_t next_reader;       /* The index of the reader that `next` came from. */
    struct entry adjusted;    /* A file's entry, changed to refer to the view that callers see. */
    void (*changed)(struct process *process, void *user);
    void *user;
};

/* Returns the index in `process` of another view of the same ring, or its ring_count if it has none. */
size_t parts_find_twin(const struct process *process, const struct ring *ring);

#endif
