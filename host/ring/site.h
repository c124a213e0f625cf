/* The statements that a ring has published. */
#ifndef DEVLOG_RING_SITE_H
#define DEVLOG_RING_SITE_H

#include "ring/ring.h"

struct site_argument {
    const char *name;   /* Its expression, with a suffix such as "#2" if that is a repeat. */
    uint8_t scalar;     /* enum devlog_scalar */
    uint8_t components; /* 1 to 4; for a short string, its words */
    uint16_t word;      /* Where it starts among a record's fixed words. */
};

/* It lives, unchanged, as long as its ring's view, and any thread may read it. Its strings are users' text. */
struct site {
    uint32_t number;
    uint32_t bytes; /* Its size in the site table, where it starts at number * DEVLOG_SITE_GRANULE_BYTES. */
    enum devlog_site_kind kind;
    unsigned level;
    uint32_t line;
    const char *file;
    const char *function;
    const char *expression; /* The condition of an assertion or expectation, and otherwise "". */
    const char *format;     /* Less one final newline. It is data, and need not match the arguments. A bar's label. */
    uint32_t word_count;
    uint32_t string_count;
    uint32_t argument_count;
    struct site_argument arguments[DEVLOG_MAX_ARGS];
};

static inline bool site_is_failure(const struct site *site) {
    return site->kind == DEVLOG_SITE_ASSERT || site->kind == DEVLOG_SITE_EXPECT;
}

/* Where site `number` starts in the ring's file. */
uint64_t site_offset(const struct ring *ring, uint32_t number);

/* Its file, without the folders. */
const char *site_file_name(const struct site *site);

/* NULL unless a whole, valid site starts there. */
const struct site *site_get(struct ring *ring, uint32_t number);

/* The first site after number `after`, or NULL. It sees the tables as they were last read. */
const struct site *site_next(struct ring *ring, uint32_t after);

/* The site's changing words, as the tables were last read. */
const struct devlog_site *site_tallies(const struct ring *ring, const struct site *site);

/* Whether two sites are one statement, such as a template's instances. */
bool site_same_statement(const struct site *a, const struct site *b);

#endif
