/* A view of one ring. It is of a file, of the memory that writers share, or of a copy that an archive's chunks build.
 *
 * A view belongs to one thread, and takes no lock. Only a view of a file blocks, and only to read that file. Nothing in
 * the ring is trusted, so use the checked copies `geometry` and `identity`, and not those in the header. */
#ifndef DEVLOG_RING_RING_H
#define DEVLOG_RING_RING_H

#include "base/problem.h"
#include "ring/format.h"

#define RING_AREA_RUNS                                                                                                 \
    8U /* A copy of the area outlives this many gaps, less one, before it gives up its oldest run.                     \
        */

struct site;

/* The positions from `start` up to, but not including, `end`. */
struct ring_span {
    uint64_t start;
    uint64_t end;
};

/* What a rotating archive no longer holds of a ring. It was removed on purpose, so it is neither damage nor loss. */
struct ring_rotated {
    uint64_t seq; /* The seq after the last record that is gone. */
    uint64_t records;
    uint64_t last_launch; /* No launch after this one is gone. */
    uint64_t launches;
};

struct ring {
    struct ring_geometry geometry;
    struct ring_identity identity; /* Every string in this copy ends in NUL. */
    struct ring_header *header;    /* The start of the tables, which are geometry.data_offset long. */
    uint8_t *heap;
    size_t heap_bytes;
    uint8_t *data;                              /* The log's entries, or NULL unless the ring is mapped. */
    uint8_t *area;                              /* Read this through ring/area.h. */
    uint8_t *overflow;                          /* Read this through ring_overflow. */
    struct ring_span area_runs[RING_AREA_RUNS]; /* What a copy holds of the area, oldest first. */
    int fd;           /* The ring's file, or -1. It is read and never mapped, so that cutting it raises no SIGBUS. */
    bool damaged;     /* The file is shorter than its header says, or an archive has lost some of the ring's records. */
    uint64_t changes; /* Goes up whenever a patch or a refresh may have changed the tables. It stays 0 if mapped. */
    struct ring_rotated rotated;
    struct {
        uint32_t graph, replay;
        uint64_t launch;
    } resolved; /* The graph launch that the journal last looked up. */
    struct site *sites[DEVLOG_SITE_COUNT];
    struct site **overflow_sites; /* site.c allocates DEVLOG_SITE_LIMIT pointers on first use. */
};

/* Whether this is the header of a ring whose format or layout is later than this build's. If so, the problem says so.
 */
bool ring_is_too_new(const struct ring_header *header, const char *name, struct problem *problem);

/* Opens a view of a ring's file, and reads its tables. The view owns `fd`, and a failure closes it. `name` is what
 * the problem calls the file. */
struct ring *ring_open(int fd, const char *name, struct problem *problem);

/* Opens a view of a ring that this process has mapped whole. The caller goes on owning the mapping. */
struct ring *ring_view(struct ring_header *header, struct problem *problem);

/* Makes a copy that has this header, empty tables and no data, for ring_patch and ring_area_patch to fill. */
struct ring *ring_blank(const struct ring_header *header, const char *name, struct problem *problem);

/* Stores bytes in a copy, at a file offset in the tables, the heap or the overflow. Returns false if they lie
 * outside those, or memory ran out. */
bool ring_patch(struct ring *ring, uint64_t offset, const void *bytes, size_t size);

/* Frees a view, which may be NULL. */
void ring_close(struct ring *ring);

/* Reads that part of a file's tables again. Strings from its heap stay valid. On other views it does nothing. */
void ring_refresh(struct ring *ring, enum ring_part part);

/* Reads some bytes of a file's tables or overflow again. It ignores bytes outside those, and an unopened overflow. */
void ring_refresh_range(struct ring *ring, uint64_t offset, size_t size);

/* Returns the RING_OVERFLOW_BYTES of the overflow, or NULL if the ring has none or it has not been opened. */
uint8_t *ring_overflow(const struct ring *ring);

/* Brings that part of `to`, a ring from ring_blank, up to date from another view of the same ring. */
void ring_copy(struct ring *to, const struct ring *from, enum ring_part part);

static inline uint8_t *ring_table(const struct ring *ring, uint64_t offset) {
    return (uint8_t *)ring->header + offset;
}

/* Whether a statement has found no room for its text. */
static inline bool ring_sites_full(const struct ring *ring) {
    return __atomic_load_n(&ring->header->words.sites_full, __ATOMIC_RELAXED) != 0;
}

/* Copies whole 8-byte words that writers may be storing meanwhile. The copy can be torn, so check it. */
static inline void ring_copy_shared(void *to, const void *from, size_t size) {
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        /* ORDER(copy), paired with ORDER(publish): a site is read after the entry that names it. */
        const uint64_t word = __atomic_load_n((const uint64_t *)((const char *)from + at), __ATOMIC_ACQUIRE);
        __builtin_memcpy((char *)to + at, &word, sizeof word);
    }
}

/* Reads a file's bytes, and gives zeros for those that it lacks. */
void ring_read(struct ring *ring, uint64_t offset, void *to, size_t size);

/* How many bytes of the heap are in use. */
size_t ring_heap_bytes(const struct ring *ring);

/* Returns the object at that offset in the heap, or NULL unless all of it is there. */
const void *ring_heap_object(const struct ring *ring, uint64_t offset, size_t size);

/* Returns the string at that offset in the heap, or "" if it is not all there or is over RING_MAX_TEXT_BYTES. */
const char *ring_heap_text(const struct ring *ring, uint32_t offset);

/* Converts to UTC a reading of a writer's clock, of which only the low `bits` bits were stored. */
int64_t ring_time_ns(const struct ring *ring, uint64_t stored_ns, unsigned bits);

#endif
