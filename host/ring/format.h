/* The layout of a ring's file, format 1. docs/ring-format.md describes it. It is little-endian.
 *
 *   header | sites | kept failures | branches | journal | warps | data | heap
 *
 * All before the data is "the tables". The heap grows with the file, and only the host writes it. */
#ifndef DEVLOG_RING_FORMAT_H
#define DEVLOG_RING_FORMAT_H

#include "ring/journal_format.h"
#include "ring/state_format.h"

#include <stddef.h>
#include <stdint.h>

#define RING_MAGIC "DEVLOGR\n"
#define RING_FORMAT 1U

#define RING_MIN_BYTES (UINT64_C(64) << 10)
#define RING_MAX_BYTES (UINT64_C(2) << 30)
#define RING_MAX_TABLE_BYTES (UINT64_C(16) << 20)
#define RING_MAX_HEAP_BYTES (UINT64_C(16) << 20)
#define RING_MAX_TEXT_BYTES 1024U /* Of a name or a reason in the heap, with its NUL. */
#define RING_SITE_BYTES ((size_t)DEVLOG_SITE_COUNT * DEVLOG_SITE_GRANULE_BYTES)
#define RING_KEPT_BYTES 32768U
#define RING_CLOCK_POINTS 128U

/* Offsets are from the start of the file. */
struct ring_geometry {
    uint64_t sites_offset;
    uint64_t kept_offset;
    uint64_t branches_offset;
    uint64_t journal_offset;
    uint64_t warps_offset;
    uint64_t data_offset;
    uint64_t data_bytes; /* A power of two. DEVLOG_MAX_ENTRY_BYTES more follow it. */
    uint64_t heap_offset;
    uint64_t first_position; /* The counters start just short of their wrap, so that every run crosses it. */
    uint64_t first_count;
    uint32_t branch_count;
    uint32_t journal_slots;
    uint32_t warp_slots;
    uint32_t reserved[9];
};
DEVLOG_SIZE_IS(ring_geometry, 128);

/* From this reading of a writer's clock on, add `offset_ns` to get UTC. */
struct ring_clock_point {
    int64_t from_ns;
    int64_t offset_ns;
};

struct ring_header {
    char magic[8];
    uint32_t format;
    uint32_t layout; /* DEVLOG_LAYOUT */
    char reserved[112];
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

#endif
