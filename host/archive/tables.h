/* Writes rings' tables to an archive as patches, by comparing each ring with a copy of what the archive has of it.
 *
 * Only the archive's writer uses this, under its own lock. A ring may be changing while it is compared. No view is
 * kept between calls. */
#ifndef DEVLOG_ARCHIVE_TABLES_H
#define DEVLOG_ARCHIVE_TABLES_H

#include "archive/file.h"
#include "ring/entry.h"

/* What a reader of the archive will have of one ring, once the pending patches are written. */
struct saved_ring {
    uint32_t index;
    struct ring_identity identity;
    struct ring_geometry geometry;
    uint64_t next_seq;    /* The seq after its last entry. */
    uint64_t records;     /* How many records its entries had. */
    uint64_t written_seq; /* This and the next are the same two for the entries that are in the file already. */
    uint64_t written_records;
    uint64_t launch_count; /* How many launches it had when its journal was last saved. */
    uint64_t area_end;     /* The position up to which its area has been saved. */
    uint64_t area_bytes;   /* How much memory a reader's copy of its area takes. */
    bool header_is_fresh;  /* Its header has been compared since the last entries were written. */
    uint8_t described_sites[DEVLOG_SITE_LIMIT / 8]; /* A bit for each site that the archive has whole. */
    struct ring_rotated rotated;                    /* What the file says its source had rotated away. */
    struct ring *copy; /* In a rotating archive: a view of `tables` that also keeps the area. Otherwise NULL. */
    struct buffer heap;
    uint8_t *overflow; /* NULL until the ring opens it. */
    _Alignas(16) uint8_t tables[];
};

/* Zero all but `file` to begin. */
struct archive_tables {
    struct archive_file *file;
    uint32_t ring_count;
    struct saved_ring *rings[ARCHIVE_MAX_RINGS];
    uint64_t reader_bytes; /* The memory that a reader will need for its copies of the rings. */
    struct buffer patches; /* Patches that are not in the file yet. */
    uint32_t patches_kind; /* The kind of chunk that they go in when there are too many to hold. */
    struct buffer area;    /* The payload of the next chunk of a ring's area. */
    bool has_news;         /* A ring, a site or a name has been added since the last repeat. */
    uint64_t repeat_end;   /* Where in the file the last repeat ended, or 0. */
    uint64_t repeat_bytes; /* How much of the file the last repeat took. */
};

/* Finds a ring, and introduces it if it is new. Two views of one ring give the same result. Returns NULL if the file
 * has failed. */
struct saved_ring *tables_find(struct archive_tables *tables, const struct ring *ring);

/* Adds the patches that a reader needs before this entry of that ring. */
void tables_describe(struct archive_tables *tables, struct saved_ring *saved, const struct entry *entry);

/* Writes the pending patches, as entries are about to be written. */
void tables_flush(struct archive_tables *tables);

/* Writes what has changed in that part of a ring, and marks the save as whole. */
void tables_save(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring, enum ring_part part);

/* Adds patches for all that is saved of a ring's tables and heap, but for the slots of its journal. */
void tables_add_all_but_journal(struct archive_tables *tables, struct saved_ring *saved);

/* Adds a patch for these bytes of the saved tables. */
void tables_add_saved(struct archive_tables *tables, const struct saved_ring *saved, uint64_t offset, size_t size);

/* Counts memory that a reader will need. Returns false if the file has failed, as it does past a reader's limits. */
bool tables_take_reader_room(struct archive_tables *tables, uint64_t bytes, uint32_t rings);

/* Writes the pending patches, and then a chunk of struct archive_earlier. It empties `earlier`. */
void tables_write_earlier(struct archive_tables *tables, struct buffer *earlier);

/* Writes the pending patches. */
void tables_write_patches(struct archive_tables *tables);

/* Writes again every ring's header, sites, kept failures and heap, unless that was the last thing written. */
void tables_repeat(struct archive_tables *tables);

void tables_free(struct archive_tables *tables);

#endif
