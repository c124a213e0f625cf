/* A view of one ring: of a file, of the memory that writers share, or of the tables in an archive.
 *
 * A view belongs to one thread. Nothing in the ring is trusted; `geometry` and `identity` are checked copies. */
#ifndef DEVLOG_RING_RING_H
#define DEVLOG_RING_RING_H

#include "base/problem.h"
#include "ring/format.h"

struct site;

struct ring {
    struct ring_geometry geometry;
    struct ring_identity identity; /* Its strings end in NUL. */
    struct ring_header *header;    /* The start of the tables, which are geometry.data_offset long. */
    uint8_t *heap;
    size_t heap_bytes;
    uint8_t *data; /* NULL unless it is mapped. */
    int fd;        /* -1 unless it is a file. A file is read and never mapped, so cutting it raises no SIGBUS. */
    bool damaged;  /* The file is shorter than it says. */
    struct {
        uint32_t graph, replay;
        uint64_t launch;
    } resolved; /* The graph launch that the journal last looked up. */
    struct site *sites[DEVLOG_SITE_COUNT];
};

/* Copies a file's tables. It owns `fd`, even when it fails. `name` is for the problem. */
struct ring *ring_open(int fd, const char *name, struct problem *problem);

/* A view of a ring that this process has mapped whole, and goes on owning. */
struct ring *ring_view(struct ring_header *header, struct problem *problem);

/* A ring with this header, empty tables and no data, to be filled by ring_patch. */
struct ring *ring_blank(const struct ring_header *header, const char *name, struct problem *problem);

/* Stores bytes at a file offset in the tables or the heap. False if they lie outside both. */
bool ring_patch(struct ring *ring, uint64_t offset, const void *bytes, size_t size);

void ring_close(struct ring *ring);

enum ring_part { RING_HEADER, RING_JOURNAL, RING_EVERYTHING }; /* Each includes those before it. */

/* Reads a file's tables again. Strings from its heap stay valid. Other views need nothing. */
void ring_refresh(struct ring *ring, enum ring_part part);

/* Reads some bytes of a file's tables again. */
void ring_refresh_range(struct ring *ring, uint64_t offset, size_t size);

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

/* The heap's bytes in use. */
size_t ring_heap_bytes(const struct ring *ring);

/* NULL, or "" for text, if it isn't wholly in the heap, or is longer than text may be. */
const void *ring_heap_object(const struct ring *ring, uint64_t offset, size_t size);
const char *ring_heap_text(const struct ring *ring, uint32_t offset);

/* UTC for a writer's clock, of which only the low `bits` bits were stored. */
int64_t ring_time_ns(const struct ring *ring, uint64_t stored_ns, unsigned bits);

#endif
