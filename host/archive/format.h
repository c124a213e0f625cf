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
#define ARCHIVE_MAX_TABLE_BYTES (UINT64_C(1) << 30) /* The tables and heaps of all its rings. */

struct archive_header {
    char magic[8];
    uint32_t format;
    uint32_t reserved;
};
DEVLOG_SIZE_IS(archive_header, 16);

enum archive_chunk_kind {
    ARCHIVE_CHUNK_PATCHES = 1,
    ARCHIVE_CHUNK_LAST_PATCHES = 2, /* With these, one save of a ring's tables is whole. */
    ARCHIVE_CHUNK_ENTRIES = 3,
    ARCHIVE_CHUNK_END = 4,
    ARCHIVE_CHUNK_AREA = 5
};

/* Its payload follows, as a raw deflate stream. */
struct archive_chunk {
    char marker[4];
    uint32_t kind;
    uint64_t number; /* From 0. */
    uint32_t stored_bytes;
    uint32_t raw_bytes;
    uint32_t stored_crc;
    uint32_t header_crc; /* Of all before it. */
};
DEVLOG_SIZE_IS(archive_chunk, 32);

/* Its bytes follow. One that holds a whole header introduces its ring. */
struct archive_patch {
    uint32_t ring;
    uint32_t size;
    uint64_t offset; /* In the ring's file. */
};
DEVLOG_SIZE_IS(archive_patch, 16);

/* The start of a chunk that holds bytes of a ring's area. They fill the rest of the chunk. */
struct archive_area {
    uint32_t ring;
    uint32_t reserved;
    uint64_t position;
};
DEVLOG_SIZE_IS(archive_area, 16);

#define ARCHIVE_RING_HEADER_BYTES offsetof(struct ring_header, scratch)

/* The shapes follow, then `word_count` words in four planes of bytes: the fields' columns, then each shape's. */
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
    uint32_t site; /* 0 for losses. */
    uint32_t fixed_words;
    uint32_t words; /* Of a record, with its strings. */
    uint32_t entry_count;
    uint32_t record_count; /* A loss counts as one. */
};
DEVLOG_SIZE_IS(archive_shape, 24);

/* A field of 64 bits takes two columns, low then high. */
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

/* Each ring's next seq follows, in 8 bytes. */
struct archive_end {
    uint32_t process_ended;
    uint32_t ring_count;
};
DEVLOG_SIZE_IS(archive_end, 8);

#endif
