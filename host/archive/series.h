/* Names and finds the parts of a rotating archive.
 *
 * The newest part has the name that the user gave, which is called the stem. An older one is STEM.partN, and the next
 * one is prepared as STEM.part0. These functions keep no state, and block on the file system. */
#ifndef DEVLOG_ARCHIVE_SERIES_H
#define DEVLOG_ARCHIVE_SERIES_H

#include "archive/format.h"
#include "base/buffer.h"

#include <limits.h>
#include <sys/types.h>

#define SERIES_DRAFT 0U
#define SERIES_PATH_BYTES (PATH_MAX + 32)

struct series_path {
    char text[SERIES_PATH_BYTES];
};

struct series_path series_part_path(const char *stem, uint64_t number);

/* Gives `path` without its .partN, or whole if it has none. */
struct series_path series_stem(const char *path);

/* Gives the file to read in place of `path`. That is the stem for a draft, and for a part that has been rotated away
 * since a shell listed it. Otherwise it is `path`. */
struct series_path series_resolve(const char *path);

/* Reads the head of a part. Returns false if the file is no part. */
bool series_read_head(int fd, struct archive_part_head *head);

/* Opens a part for reading. Returns -1 with errno set on failure, to ENOENT if the file is no part. */
int series_open_part(const char *path, struct archive_part_head *head);

/* Adds to `numbers` a uint64_t for each file that is named like a part of `stem`, highest first. */
void series_list(const char *stem, struct buffer *numbers);

/* What tells one archive from another. All the parts of a series in one folder have the same key. */
struct archive_key {
    dev_t device;
    ino_t inode; /* The file's, or for a series its folder's. */
    uint64_t series;
};

/* The key of the open file `fd`, which is at `path`. */
struct archive_key series_key(int fd, const char *path);
bool series_same_key(struct archive_key a, struct archive_key b);

/* Whether the file at `path` has this key. */
bool series_path_has_key(const char *path, struct archive_key key);

#endif
