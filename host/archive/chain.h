/* The files that one archive is read from, oldest first. Only a rotating archive has more than one.
 *
 * Parts are opened together, so that the writer can't remove one from under its reader. A chain belongs to the
 * archive's reader, and blocks on the file system. */
#ifndef DEVLOG_ARCHIVE_CHAIN_H
#define DEVLOG_ARCHIVE_CHAIN_H

#include "archive/series.h"
#include "base/problem.h"

struct chain_link {
    struct chain_link *next;
    int fd;
    struct archive_part_head head; /* All zeros for an archive that doesn't rotate. */
    struct series_path path;
};

struct chain {
    struct chain_link *first; /* The file that is being read. */
    struct series_path stem;
};

/* Takes over `fd`, the file at `path`, and opens the other parts of its series. A failure closes them all. */
bool chain_open(struct chain *chain, int fd, const char *path, struct problem *problem);
void chain_close(struct chain *chain);

/* Opens the parts that have come since. Call it only when `first` is the last link. Returns whether there are any. */
bool chain_extend(struct chain *chain);

/* Closes the first file, which must have a next. */
void chain_advance(struct chain *chain);

/* Whether a live process is writing the archive, in one of these files or in a later part. */
bool chain_is_live(const struct chain *chain);

#endif
