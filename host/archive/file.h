/* The file that an archive is written to: claiming it, appending chunks to it, and making it durable.
 *
 * Only the archive's writer uses this, under its own lock. Every call may block on the file system. After the first
 * failure nothing more is written, and what was written stays readable. */
#ifndef DEVLOG_ARCHIVE_FILE_H
#define DEVLOG_ARCHIVE_FILE_H

#include "archive/chunk.h"
#include "archive/rotation.h"
#include "base/own_file.h"
#include "base/problem.h"

/* Zero it to begin. It must not move. */
struct archive_file {
    struct own_file file;
    char *name;    /* The path as the user gave it, for messages. */
    bool is_draft; /* `file` is a temporary beside `name`, which replaces it only once it is whole. */
    uint64_t bytes;
    uint64_t chunk_count;
    uint64_t end_offset; /* Where the end chunk starts, or 0 while there is none. */
    bool folder_is_synced;
    struct rotation rotation;
    struct packer packer;
    bool failed;
    struct problem problem;
};

/* Says whether an existing archive must be kept. `old` is the identity of its first ring, or NULL if it has none. */
typedef bool (*archive_keep_function)(const struct ring_identity *old, void *user);

/* Makes the file, or empties the one that is there and removes its parts, and writes the archive's header. It fails,
 * and returns true, if the file is in use: a live process is writing it, or `keep`, which may be NULL, wants it kept.
 */
bool archive_file_claim(struct archive_file *file, const char *path, archive_keep_function keep, void *user);

/* Makes a temporary file beside `path`, and writes the archive's header. archive_file_close renames it. */
void archive_file_draft(struct archive_file *file, const char *path);

/* Records a failure, unless there has been one already. */
void archive_file_fail(struct archive_file *file, const char *cause, const char *remedy);
void archive_file_fail_with(struct archive_file *file, int error);

/* Whether the process may make a file this long. A write past its limit would raise SIGXFSZ in the user's program. */
bool archive_file_may_reach(uint64_t bytes);

/* Appends the 16 bytes with which every archive begins. */
void archive_file_add_header(struct archive_file *file);

/* Takes back the end chunk, if there is one, and returns the number that the next chunk must have. */
uint64_t archive_file_resume(struct archive_file *file);

/* Appends the chunk that `packer` has just packed. */
void archive_file_add_packed(struct archive_file *file, const struct packer *packer);

/* Packs `payload` as a chunk, appends it, and empties `payload`. It is for every kind but entries. */
void archive_file_add(struct archive_file *file, uint32_t kind, struct buffer *payload);

/* Waits until the file, and its name in its folder, would outlast a power cut. */
void archive_file_sync(struct archive_file *file);

/* Closes the file, and frees all but the problem. A draft takes its place, or is removed if anything has failed. */
void archive_file_close(struct archive_file *file);

#endif
