/* Made-up rings, sites and entries, for the unit tests and the fuzzers. */
#ifndef DEVLOG_TESTS_RENDER_SAMPLE_H
#define DEVLOG_TESTS_RENDER_SAMPLE_H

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

/* Of pid 4121 on "node3", with tables and no data. */
struct ring *sample_ring(int32_t device);

struct statement {
    unsigned kind;  /* 0 means a log, */
    unsigned level; /* and info. */
    const char *written;
    const char *format;
    uint8_t types[DEVLOG_MAX_ARGS + 1];
};

/* Publishes it, as line 41 of src/scatter.cu. NULL if it is not a valid site. */
const struct site *sample_site(struct ring *ring, struct statement statement);
const struct site *sample_bar(struct ring *ring, const char *label);

/* Up to six arguments of any types, with %v for each unless `format` is given. */
const struct site *sample_any_site(struct ring *ring, struct dice *dice, enum devlog_site_kind kind,
                                   const char *format);

/* From warp 0 of block 77. */
struct entry sample_entry(const struct ring *ring, const struct site *site, uint32_t lanes, const void *body);

/* Any lanes, values and origin. A loss if `site` is NULL. */
struct entry sample_any_entry(const struct ring *ring, const struct site *site, struct dice *dice,
                              uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4]);

#endif
