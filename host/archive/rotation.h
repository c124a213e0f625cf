/* Rotates an archive's files: begins each part, gives it the user's name, and removes the oldest parts.
 *
 * Only the archive's writer uses this, under its own lock. Every call may block on the file system. At every moment
 * the user's name leads to a part that is readable by itself, and is locked for as long as the writer lives. */
#ifndef DEVLOG_ARCHIVE_ROTATION_H
#define DEVLOG_ARCHIVE_ROTATION_H

#include "base/own_file.h"

#include <stdint.h>

#define ROTATION_PARTS 8U /* A part is ended once it has this share of the limit. */

struct archive_file;

/* All zeros for an archive that doesn't rotate. */
struct rotation {
    uint64_t limit_bytes;
    uint64_t part_bytes;
    uint64_t series;
    uint64_t number;        /* The number of the part that is being written. */
    uint64_t carried_bytes; /* How much of that part repeats what the earlier ones said. */
    char *stem;             /* The absolute path of the newest part. */
    bool overran;           /* With every older part removed, the archive has still been over its limit. */

    /* The parts from `oldest` up to `number` are older, and `sizes` has the size of each, by its number. */
    uint64_t oldest;
    uint64_t unsynced; /* The oldest part that has not been synced. */
    uint64_t older_bytes;
    uint64_t sizes[2 * ROTATION_PARTS];

    struct own_file previous; /* The last part, while the next is being prepared. */
    uint64_t previous_bytes;
    uint64_t previous_chunks;
};

/* Makes a file that has just been claimed the first part of a series. */
void rotation_start(struct archive_file *file, uint64_t limit_bytes);

/* Whether the present part is full. */
bool rotation_is_due(const struct archive_file *file);

/* Between these two, chunks go to the next part, which no reader sees yet. They must make it readable by itself. */
void rotation_begin_part(struct archive_file *file);
void rotation_publish_part(struct archive_file *file);

/* Removes the oldest parts, until this many more bytes fit. */
void rotation_make_room(struct archive_file *file, uint64_t bytes);

/* Waits until the older parts would outlast a power cut. */
void rotation_sync(struct rotation *rotation);

/* Whether the file that `fd` has open also has the name of a part of `stem`, as it has for a moment in each rotation.
 */
bool rotation_has_linked(const char *stem, int fd);

/* Removes the parts that an earlier run left beside `stem`, and no other file. */
void rotation_remove_parts(const char *stem);

#endif
