/* Writes an archive: one process's entries and tables, as checksummed, deflated chunks.
 *
 * Any thread may call a writer, which has a lock of its own, but nobody may be using it when it is closed. Every call
 * may block on the file system. After a failure it writes no more, each call gives the same problem, and what it had
 * written stays readable. It never uses a descriptor that the program has closed or reused. */
#ifndef DEVLOG_ARCHIVE_WRITER_H
#define DEVLOG_ARCHIVE_WRITER_H

#include "base/buffer.h"
#include "base/pool.h"
#include "ring/entry.h"

struct archive_writer;

/* Makes the file, private to its user, or empties the one that is there. It refuses a link, another user's file, and
 * an archive that a live process is writing. `pool` packs entries in parallel, and may be NULL. Only the calls that
 * commit use it. */
struct archive_writer *archive_create(const char *path, struct pool *pool, struct problem *problem);

/* The same, but if the file is there and isn't empty, it first asks `keep`, with the file locked. `old` is the identity
 * of the file's first ring, or NULL if it has none. If `keep` returns true, or a live process is writing the file, the
 * file is untouched, and the result is NULL with errno set to EEXIST. */
struct archive_writer *archive_create_unless(const char *path, struct pool *pool,
                                             bool (*keep)(const struct ring_identity *old, void *user), void *user,
                                             struct problem *problem);

/* Like archive_create, but it writes a temporary file in the same folder. archive_close renames that to `path` if all
 * has gone well, and otherwise removes it, so a failure leaves the old file as it was. */
struct archive_writer *archive_create_draft(const char *path, struct pool *pool, struct problem *problem);

#define ARCHIVE_MIN_LIMIT_BYTES (UINT64_C(64) << 10)

/* Makes the archive rotate, and keep its newest parts within a size of at least ARCHIVE_MIN_LIMIT_BYTES. Call it before
 * anything else, and not for a draft. A failure shows at the next write. */
void archive_rotate_within(struct archive_writer *writer, uint64_t limit_bytes);

/* Whether a rotating archive has been over its size, because the tables that each part repeats didn't fit. */
bool archive_has_overrun(struct archive_writer *writer);

/* The absolute path of the file that is being written. It is valid until the writer is closed, or rotates. */
const char *archive_path(const struct archive_writer *writer);

/* Copies entries and losses, of any rings, to be written in this order. Once about a MiB is pending, or a
 * part's worth, it commits them all. */
bool archive_add(struct archive_writer *writer, const struct entry *entries, size_t count, struct problem *problem);

/* About how many bytes of ring the entries that are still to be written took. It is 0 after a failure. */
size_t archive_pending_bytes(struct archive_writer *writer);

/* How many of the records that archive_add was given are not in the file. After a failure they never will be. */
uint64_t archive_pending_records(struct archive_writer *writer);

/* Writes the pending entries, after the headers and sites that they need. From then on they outlast the process. */
bool archive_commit(struct archive_writer *writer, struct problem *problem);

/* Commits, and writes what has changed in that part of a ring's tables, and in its heap and area. The ring may be
 * changing meanwhile. Of a mapped view it uses only what any thread may. */
bool archive_save_tables(struct archive_writer *writer, const struct ring *ring, enum ring_part part,
                         struct problem *problem);

/* Saves the journal of a ring that has filled an eighth of its slots, or of its area, since the last save, and
 * otherwise does nothing. Launches are lost unless this is called before the other seven eighths fill. It neither
 * commits nor uses the pool, so a second thread can call it while the first is held up by another output. */
bool archive_keep_up(struct archive_writer *writer, const struct ring *ring, struct problem *problem);

/* Commits, and copies in a chunk of a kind that this build doesn't know. */
bool archive_add_unknown(struct archive_writer *writer, uint32_t kind, const struct buffer *payload,
                         struct problem *problem);

/* Commits, and waits until the file would outlast a crash of the machine. */
bool archive_sync(struct archive_writer *writer, struct problem *problem);

/* Commits, marks the file as whole, and syncs it, but keeps the writer. A later write takes the mark away again.
 * `ended` is false if the process is still running. */
bool archive_seal(struct archive_writer *writer, bool ended, struct problem *problem);

/* Seals the file, closes it, and frees the writer. */
bool archive_close(struct archive_writer *writer, bool ended, struct problem *problem);

/* Call this in a forked child, and then never use the writer again. It closes the file, and writes nothing. */
void archive_after_fork(struct archive_writer *writer);

#endif
