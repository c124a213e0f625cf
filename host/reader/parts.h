/* What a source is made of. Only its own two files include this. */
#ifndef DEVLOG_READER_PARTS_H
#define DEVLOG_READER_PARTS_H

#include "reader/source.h"

#include <sys/stat.h>

struct archive_part {
    struct process process;
    struct archive_reader *reader;
    struct stat file;
    bool live;
    bool read;
    bool chunks_damaged;
    bool cut;
};

/* How one ring's file is being read. */
struct strand {
    struct ring *shown; /* The view that callers see. */
    uint64_t archived_seq;
};

struct source {
    struct archive_part *archive; /* Either of these may be NULL. */
    struct process *files;
    bool files_named; /* The user named them, so they make up for a cut archive. */
    struct strand *strands;
    struct reader **readers;
    size_t strand_count;
    size_t reader_count;

    bool following;
    bool finishing;
    bool ended;
    bool out_of_memory;
    const struct entry *next;
    size_t next_reader;
    struct entry adjusted;
    void (*changed)(struct process *process, void *user);
    void *user;
};

/* The index of another view of the same ring, or ring_count. */
size_t parts_find_twin(const struct process *process, const struct ring *ring);

#endif
