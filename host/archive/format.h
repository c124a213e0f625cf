/* The layout of an archive, format 2. docs/archive-format.md describes it. It is little-endian. */
#ifndef DEVLOG_ARCHIVE_FORMAT_H
#define DEVLOG_ARCHIVE_FORMAT_H

#include "ring/format.h"

#define ARCHIVE_MAGIC "DEVLOGA\n"
#define ARCHIVE_FORMAT 2U
#define ARCHIVE_MARKER                                                                                                 \
    "\xd1"                                                                                                             \
    "chk"

#define ARCHIVE_MAX_RAW_BYTES (2U << 20)
#define ARCHIVE_MAX_STORED_BYTES (ARCHIVE_MAX_RAW_BYTES + (64U << 10))
#define ARCHIVE_MAX_RINGS 256U
#define ARCHIVE_MAX_TABLE_BYTES (UINT64_C(4) << 30) /* The most memory that the copies of all its rings may take. */

struct archive_header {
    char magic[8];
    uint32_t format;
    uint32_t reserved;
};
DEVLOG_SIZE_IS(archive_header, 16);

enum archive_chunk_kind {
    ARCHIVE_CHUNK_PATCHES = 1,
    ARCHIVE_CHUNK_LAST_PATCHES = 2, /* Patches that complete one save of a ring's tables. */
    ARCHIVE_CHUNK_ENTRIES = 3,
    ARCHIVE_CHUNK_END = 4,
    ARCHIVE_CHUNK_AREA = 5,
    ARCHIVE_CHUNK_REPEAT = 6, /* Patches that say again what earlier ones said, in case those are damaged. */
    ARCHIVE_CHUNK_PART = 7,
    ARCHIVE_CHUNK_EARLIER = 8,
    ARCHIVE_CHUNK_CONTINUED = 9 /* It is empty, and ends a part that has a successor. */
};

/* The header of a chunk. The chunk's payload follows, as a raw deflate stream. */
struct archive_chunk {
    char marker[4];
    uint32_t kind;
    uint64_t number; /* Chunks are numbered from 0, so that a missing one is noticed. */
    uint32_t stored_bytes;
    uint32_t raw_bytes;
    uint32_t stored_crc;
    uint32_t header_crc; /* The CRC-32 of the fields before this one. */
};
DEVLOG_SIZE_IS(archive_chunk, 32);

/* The start of a patch, whose bytes follow. The first patch that holds a ring's whole header introduces that ring. */
struct archive_patch {
    uint32_t ring;
    uint32_t size;
    uint64_t offset; /* Where the bytes belong, as an offset in the ring's file. */
};
DEVLOG_SIZE_IS(archive_patch, 16);

/* The start of a chunk that holds bytes of a ring's area. They fill the rest of the chunk. */
struct archive_area {
    uint32_t ring;
    uint32_t reserved;
    uint64_t position;
};
DEVLOG_SIZE_IS(archive_area, 16);

/* An archive holds all of a ring's header but the scratch space. */
#define ARCHIVE_RING_HEADER_BYTES offsetof(struct ring_header, scratch)

/* The start of a chunk of entries. The shapes follow it, and then `word_count` words in four planes of bytes. The words
 * are the columns of the fields, and then the columns of each shape. */
struct archive_entries {
    uint32_t entry_count;
    uint32_t shape_count;
    uint32_t field_count;
    uint32_t word_count;
};
DEVLOG_SIZE_IS(archive_entries, 16);

/* What entries must share for their values to stand in the same columns. */
struct archive_shape {
    uint32_t ring;
    uint32_t site; /* Losses have site 0. */
    uint32_t fixed_words;
    uint32_t words; /* The words of one record, with those of its strings. */
    uint32_t entry_count;
    uint32_t record_count; /* A loss counts as one. */
};
DEVLOG_SIZE_IS(archive_shape, 24);

/* The columns that every entry has. A field of 64 bits takes two columns, low then high. */
enum archive_field {
    FIELD_SHAPE = 0,
    FIELD_SEQ = 1,
    FIELD_TIME = 3,
    FIELD_LOST = 5,
    FIELD_LAUNCH = 7,
    FIELD_GRID_ID = 9,
    FIELD_LANES = 11,
    FIELD_WARP = 12,
    FIELD_BLOCK = 13,
    FIELD_BLOCK_SIZE = 16,
    FIELD_GRAPH = 18,
    FIELD_NODE = 19,
    FIELD_REPLAY = 20,
    FIELD_EXACT = 21,
    FIELD_COUNT = 22
};

/* The first chunk of each part of a rotating archive. */
struct archive_part_head {
    uint64_t series;          /* Not 0. The parts of one archive share it, and no other archive does. */
    uint64_t number;          /* Parts are numbered from 1. */
    uint64_t previous_chunks; /* How many chunks the part before it has, not counting the one that ends it. */
};
DEVLOG_SIZE_IS(archive_part_head, 24);

/* What one ring had before this file began. A chunk holds any number of these. */
struct archive_earlier {
    uint32_t ring;
    uint32_t reserved;
    uint64_t seq; /* The seq after its last entry in the earlier parts. */
    uint64_t records;
    uint64_t last_launch; /* This file has every launch after this one. */
    uint64_t launches;    /* How many of the launches up to that one it doesn't have. */
};
DEVLOG_SIZE_IS(archive_earlier, 40);

/* The start of the last chunk. For each ring, the seq after its last record follows, in 8 bytes. */
struct archive_end {
    uint32_t process_ended;
    uint32_t ring_count;
};
DEVLOG_SIZE_IS(archive_end, 8);

#endif
