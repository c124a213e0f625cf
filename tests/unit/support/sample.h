/* Made-up rings, sites and entries, for the unit tests and the fuzzers. */
#ifndef DEVLOG_TESTS_SUPPORT_SAMPLE_H
#define DEVLOG_TESTS_SUPPORT_SAMPLE_H

#include "base/buffer.h"
#include "ring/record.h"

#include <devlog/level.h>

#define SAMPLE_TIME_NS INT64_C(1700000003120411987) /* 2023-11-14 22:13:23 UTC */
#define TYPE(scalar, components) (uint8_t)(DEVLOG_SCALAR_##scalar | (components) << DEVLOG_TYPE_SHIFT)

/* Choices come from a fuzzer's bytes, and are 0 once those run out. With no bytes they come from the seed. */
struct dice {
    uint64_t seed;
    const uint8_t *bytes;
    size_t size;
};

uint64_t dice_bits(struct dice *dice, unsigned bytes);
uint32_t dice_below(struct dice *dice, uint32_t limit);

/* Makes a ring of pid 4121 on "node3". It has tables and a heap, but no sections, data or area. */
struct ring *sample_ring(int32_t device);
struct ring *sample_ring_with(int32_t device, uint32_t journal_slots, uint32_t warp_slots);

/* The same, with an area of RING_MIN_AREA_BYTES, an overflow, and these sections, whose offsets it chooses. */
struct ring *sample_ring_with_sections(int32_t device, const struct ring_section *sections, uint32_t count);

struct statement {
    unsigned kind;  /* 0 means DEVLOG_SITE_LOG. */
    unsigned level; /* 0 means DEVLOG_LEVEL_INFO. */
    const char *written;
    const char *format;
    uint8_t types[DEVLOG_MAX_ARGS + 1];
    const char *shapes[DEVLOG_MAX_ARGS]; /* For each composite argument, its part of the site's last string. */
    const char *function;                /* NULL means "scatter". */
    uint32_t line;                       /* 0 means 41. */
    uint32_t number;                     /* The site's number. 0 means the first that is free in the fixed table. */
};

/* Publishes a statement as if it were in src/scatter.cu. Returns NULL if it is not a valid site. */
const struct site *sample_site(struct ring *ring, struct statement statement);
struct statement sample_bar_statement(const char *label);
const struct site *sample_bar(struct ring *ring, const char *label);

/* Makes a statement that has up to six arguments of random types, with %v for each unless `format` is given. */
struct statement sample_any_statement(struct dice *dice, enum devlog_site_kind kind, const char *format);
const struct site *sample_any_site(struct ring *ring, struct dice *dice, enum devlog_site_kind kind,
                                   const char *format);

/* Makes an entry from warp 0 of block 77. It points to `body`, and doesn't copy it. */
struct entry sample_entry(const struct ring *ring, const struct site *site, uint32_t lanes, const void *body);

/* Makes an entry with random lanes, values and origin, or a loss if `site` is NULL. */
struct entry sample_any_entry(const struct ring *ring, const struct site *site, struct dice *dice,
                              uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4]);

/* Stores an entry and its continuations as a writer would, given its ticket and its launch's tag. Returns their size in
 * units. */
uint32_t sample_store_entry(const struct entry *entry, uint64_t ticket, uint64_t tag, uint8_t *to);

/* Stores a mark's one record in a slot, at a depth, with these lanes inside it. */
void sample_store_mark(const struct entry *entry, uint32_t level, uint32_t inside, struct devlog_warp *warp);

#endif
