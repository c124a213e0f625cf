/* Writes an archive: one process's entries and tables, as checksummed, deflated chunks. */
#ifndef DEVLOG_ARCHIVE_WRITER_H
#define DEVLOG_ARCHIVE_WRITER_H

#include "base/pool.h"
#include "ring/entry.h"

/* It belongs to one thread. After a failure it writes no more, and what it had written stays readable. */
struct archive_writer;

/* Makes the file, private to its user, or replaces it. It refuses a link, another user's file, and an archive that a
 * live process is writing. `pool` may be NULL. */
struct archive_writer *archive_create(const char *path, struct pool *pool, struct problem *problem);

/* Copies entries and losses, of any rings, to be written in this order. It commits by itself past about a MiB. */
bool archive_add(struct archive_writer *writer, const struct entry *entries, size_t count, struct problem *problem);

/* About how many bytes of ring the entries that are not yet in the file took. 0 if there are none. */
size_t archive_pending_bytes(const struct archive_writer *writer);

/* Writes them, after the header and sites that they need. Then they survive the process. */
bool archive_commit(struct archive_writer *writer, struct problem *problem);

/* Writes what has changed in that part of a ring's tables, and in its heap. The ring may be changing meanwhile. */
bool archive_save_tables(struct archive_writer *writer, const struct ring *ring, enum ring_part part,
                         struct problem *problem);

/* Commits, marks the file as whole, and frees the writer. `ended` is false if the process was still running. */
bool archive_close(struct archive_writer *writer, bool ended, struct problem *problem);

/* In a forked child: closes the file, writes nothing, and frees nothing. */
void archive_after_fork(struct archive_writer *writer);

#endif
