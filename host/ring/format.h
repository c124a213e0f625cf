/* The layout of a ring's file, format 2. docs/ring-format.md describes it. It is little-endian.
 *
 *   header | directory | sites | kept failures | branches | journal | warps | sections | data | heap | area | overflow
 *
 * Everything before the data is called "the tables". The tables and the data are pinned, so the GPU can write them.
 * Only the host writes the heap, which fills, and the area, which wraps. The file grows as those two are used.
 * The overflow holds the sites that the first table has no room for, and takes no memory until it is opened.
 * A ring of format 1 is the same, with no directory, sections, area or overflow. */
#ifndef DEVLOG_RING_FORMAT_H
#define DEVLOG_RING_FORMAT_H

#include "ring/journal_format.h"
#include "ring/origin_format.h"
#include "ring/state_format.h"

#include <stddef.h>
#include <stdint.h>

#define RING_MAGIC "DEVLOGR\n"
#define RING_FORMAT 2U

#define RING_MIN_BYTES (UINT64_C(64) << 10)
#define RING_MAX_BYTES (UINT64_C(2) << 30)
#define RING_MAX_TABLE_BYTES (UINT64_C(32) << 20)
#define RING_MAX_HEAP_BYTES (UINT64_C(16) << 20)
#define RING_MIN_AREA_BYTES (UINT64_C(64) << 10)
#define RING_MAX_AREA_BYTES (UINT64_C(32) << 20)
#define RING_MAX_SECTIONS 128U
#define RING_MAX_TEXT_BYTES 1024U /* The longest name or reason in the heap, with its NUL. */
#define RING_SITE_BYTES ((size_t)DEVLOG_SITE_COUNT * DEVLOG_SITE_GRANULE_BYTES)
#define RING_OVERFLOW_BYTES ((size_t)DEVLOG_SITE_LIMIT * DEVLOG_SITE_GRANULE_BYTES)
#define RING_OVERFLOW_OPEN UINT64_C(0x6e65706f7265766f) /* "overopen", which a stray store is unlikely to write. */
#define RING_KEPT_BYTES 32768U
#define RING_CLOCK_POINTS 128U

/* Where the parts of a ring are. Offsets are from the start of the file. None of this changes once it is made. */
struct ring_geometry {
    uint64_t sites_offset;
    uint64_t kept_offset;
    uint64_t branches_offset;
    uint64_t journal_offset;
    uint64_t warps_offset;
    uint64_t data_offset;
    uint64_t data_bytes; /* A power of two. An entry may run past it by up to DEVLOG_MAX_ENTRY_BYTES. */
    uint64_t heap_offset;
    uint64_t first_position; /* This and first_count are the two halves of the first entry's ticket. */
    uint64_t first_count;
    uint32_t branch_count;
    uint32_t journal_slots;
    uint32_t warp_slots;
    uint32_t section_count; /* The directory is this many of struct ring_section, directly after the header. */
    uint64_t area_offset;
    uint64_t area_bytes;      /* A power of two, or 0 if the ring has no area. */
    uint64_t overflow_offset; /* 0 if the ring has no overflow. */
    uint64_t reserved;
};
DEVLOG_SIZE_IS(ring_geometry, 128);

/* How much of the tables to read again, or to archive. Each part includes those before it. */
enum ring_part {
    RING_HEADER = 0,
    RING_JOURNAL = 1, /* Adds the branches, the journal, the heap and the area. */
    RING_EVERYTHING = 2
};

/* A kind keeps its number and its meaning for ever. Readers skip the kinds that they don't know. */
enum ring_section_kind {
    RING_SECTION_TRACKS = 1,  /* A struct ring_track for each stream. It takes the place of the header's tracks. */
    RING_SECTION_MAILBOX = 2, /* A struct ring_mailbox, for `devlog set`. Only the host's ring has one. */
    RING_SECTION_MEMORY = 3   /* A struct ring_memory: the process's allocations, and its latest frees. */
};

/* One entry of the directory. The section lies in the tables, after the warps. */
struct ring_section {
    uint32_t kind;   /* enum ring_section_kind */
    uint32_t part;   /* The enum ring_part with which the section is refreshed and archived. */
    uint64_t offset; /* A multiple of DEVLOG_UNIT_BYTES. */
    uint64_t bytes;
    uint64_t reserved;
};
DEVLOG_SIZE_IS(ring_section, 32);

/* How far the area has been written. Both are positions, which count every byte ever added and so never wrap. */
struct ring_area_words {
    uint64_t claimed; /* The end of the newest object, stored before its bytes. */
    uint64_t written; /* The same, stored after its bytes. */
};

/* From the reading `from_ns` of a writer's clock on, adding `offset_ns` gives UTC. */
struct ring_clock_point {
    int64_t from_ns;
    int64_t offset_ns;
};

struct ring_header {
    char magic[8];
    uint32_t format;
    uint32_t layout;        /* The DEVLOG_LAYOUT of the library that made the ring. */
    uint64_t overflow_open; /* RING_OVERFLOW_OPEN once the overflow has memory behind it. */
    uint64_t reserved[5];
    struct ring_area_words area;
    uint64_t spare_words[6]; /* Zero. They are kept for control words that a later release may need. */
    struct ring_geometry geometry;
    struct devlog_ring_words words;
    struct ring_identity identity;
    struct ring_state state;
    struct ring_clock_point clock[RING_CLOCK_POINTS];
    struct ring_track tracks[RING_TRACKS];
    struct ring_refusal refusals[RING_REFUSALS];
    char scratch[1856]; /* Pinned memory for the library's own transfers. Readers ignore it. */
};
DEVLOG_SIZE_IS(ring_header, 8192);

/* A transfer uses the first KiB of the scratch space. The posted settings, of 256 bytes, follow that. */
#define RING_POSTED_OFFSET (offsetof(struct ring_header, scratch) + 1024U)

#endif
