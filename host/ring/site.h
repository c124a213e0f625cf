/* Reads the sites that writers have published in a ring. A site describes one statement.
 *
 * These calls belong to the thread that owns the view. Only site_get blocks, and only to read the view's file. */
#ifndef DEVLOG_RING_SITE_H
#define DEVLOG_RING_SITE_H

#include "ring/ring.h"
#include "ring/shape.h"

struct site_argument {
    const char *name;   /* The argument's expression, with a suffix such as "#2" if that is a repeat. */
    uint8_t scalar;     /* An enum devlog_scalar. It is DEVLOG_SCALAR_NONE if this build doesn't know the type. */
    uint8_t components; /* 1 to 4. For a short string, this counts words. */
    uint8_t type;       /* The type byte, as it was stored. */
    uint16_t word;      /* Where the argument starts among a record's fixed words. */
    uint16_t word_count;
    const struct value_shape *shape; /* NULL unless the scalar is DEVLOG_SCALAR_COMPOSITE. */
};

/* A checked, decoded site. The view owns it, and it never changes, so any thread may read it until the view is closed.
 * Its strings are users' text. */
struct site {
    uint32_t number;
    uint32_t bytes;             /* The site's size in its table. */
    enum devlog_site_kind kind; /* A tile, a sampled site and an unknown kind are given as DEVLOG_SITE_LOG. */
    bool is_tile;    /* Its one argument is a matrix, named by its label. Its format is that label and " %v". */
    bool is_sampled; /* It is a DEVLOG_ONCE or a DEVLOG_EVERY, so which thread records it is a matter of chance. */
    unsigned level;
    uint32_t line;
    const char *file;
    const char *function;
    const char *expression; /* The condition of an assertion or expectation, and otherwise "". */
    const char *format;     /* The format without a final newline, or a bar's label. It need not match the arguments. */
    uint32_t word_count;
    uint32_t string_count;
    uint32_t sequence_count;
    uint32_t argument_count;
    struct site_argument arguments[DEVLOG_MAX_ARGS];
};

static inline bool site_is_failure(const struct site *site) {
    return site->kind == DEVLOG_SITE_ASSERT || site->kind == DEVLOG_SITE_EXPECT;
}

static inline bool site_writes_entries(const struct site *site) {
    return site->kind != DEVLOG_SITE_MARK && site->kind != DEVLOG_SITE_COUNTER;
}

/* Every site that this ring's writers can have used has a lower number than this. */
static inline uint32_t site_limit(const struct ring *ring) {
    const bool overflows = __atomic_load_n(&ring->header->words.overflow_wanted, __ATOMIC_RELAXED) != 0;
    return overflows && ring->geometry.overflow_offset != 0 ? DEVLOG_SITE_LIMIT : DEVLOG_SITE_COUNT;
}

/* Where site `number` starts in the ring's file. */
uint64_t site_offset(const struct ring *ring, uint32_t number);

/* The site's file, without its folders. Where a hash is all its name, this is the site's function. */
const char *site_file_name(const struct site *site);

/* Returns the site with that number, or NULL unless a whole, valid one starts there. site_get reads a file again if
 * need be, and site_peek sees the tables as they were last read. */
const struct site *site_get(struct ring *ring, uint32_t number);
const struct site *site_peek(struct ring *ring, uint32_t number);

/* Returns the first site after number `after`, or NULL. It sees the tables as they were last read. */
const struct site *site_next(struct ring *ring, uint32_t after);

/* Returns the site's bytes in the view, which start with its tally and its total, as they were last read. */
const struct devlog_site *site_tallies(const struct ring *ring, const struct site *site);

/* What can be read of a site whose writer stopped while it was publishing it. */
struct site_fragment {
    uint32_t line;  /* 0 if the line had not been stored. */
    char file[256]; /* Users' text, or "" if the whole name had not been stored. */
};

/* Finds a half-published site of a statement that writes records. It sees the tables as they were last read. */
bool site_find_fragment(struct ring *ring, struct site_fragment *fragment);

/* Whether two sites are one statement, as the instances of a template are. */
bool site_same_statement(const struct site *a, const struct site *b);

#endif
