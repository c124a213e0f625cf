/* The filter that writers apply, and a change to it or to the level, as users type them. docs/filters.md is their
 * manual. These functions keep no state, and any thread may call them. */
#ifndef DEVLOG_BASE_STATEMENT_FILTER_H
#define DEVLOG_BASE_STATEMENT_FILTER_H

#include "base/buffer.h"
#include "base/problem.h"

#include <devlog/level.h>

#include <stdint.h>

/* The first six are in the order of the control block's ranges. The range of KEY_FILE is its lines. */
enum filter_key {
    KEY_BLOCK_X,
    KEY_BLOCK_Y,
    KEY_BLOCK_Z,
    KEY_THREAD_X,
    KEY_THREAD_Y,
    KEY_THREAD_Z,
    KEY_WARP,
    KEY_LANE,
    KEY_FILE,
    KEY_KERNEL,
    KEY_LAUNCH,
    KEY_COUNT
};

#define FILTER_NAME_BYTES 256U

/* A filter that is all zeros hides nothing. */
struct statement_filter {
    unsigned given; /* Bit N is set if key N was given. The other keys' members mean nothing. */
    struct {
        uint64_t first;
        uint64_t last; /* UINT64_MAX if the range has no end. */
    } ranges[KEY_COUNT];
    char file[FILTER_NAME_BYTES];
    char kernel[FILTER_NAME_BYTES]; /* A pattern for fnmatch. */
};

static inline bool filter_has(const struct statement_filter *filter, enum filter_key key) {
    return (filter->given >> key & 1U) != 0;
}

/* Whether a writer has to know its launch, which takes a full journal. */
static inline bool filter_needs_launch(const struct statement_filter *filter) {
    return filter_has(filter, KEY_KERNEL) || filter_has(filter, KEY_LAUNCH);
}

/* Reads a filter such as "lane=0,file=attn.cu:40-90", or "all". It changes `filter` only if the text is good. */
bool filter_parse(const char *text, struct statement_filter *filter, struct problem *problem);

/* Adds the filter, unescaped, in a form that filter_parse reads. */
void filter_add_text(struct buffer *out, const struct statement_filter *filter);

/* Whether the filter shows a kernel of this demangled name. */
bool filter_shows_kernel(const struct statement_filter *filter, const char *name);

/* What `devlog set` asks for. */
struct setting_change {
    devlog_level level; /* DEVLOG_LEVEL_DEFAULT leaves the level as it is. */
    bool has_filter;    /* If so, `filter` takes the place of the whole filter. */
    struct statement_filter filter;
};

/* Reads a change such as "level=debug filter=file=attn.cu". A filter's keys may also come without "filter=". */
bool setting_change_parse(const char *text, struct setting_change *change, struct problem *problem);

#endif
