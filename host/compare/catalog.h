/* The statements of one run. All the instances of a template are one statement, in whichever ring they logged.
 *
 * A catalog belongs to one thread at a time, and its sites' rings must stay open. Zero it to begin. */
#ifndef DEVLOG_COMPARE_CATALOG_H
#define DEVLOG_COMPARE_CATALOG_H

#include "base/buffer.h"
#include "compare/table.h"
#include "reader/merge.h"

struct logged_statement {
    const struct site *site; /* The first of its sites that was met. */
    uint64_t records;        /* How many records it has, whatever the filter. */
    uint64_t failures;       /* How often it failed. Only the first few failures have records. */
    bool failures_inexact;   /* That count is only a lower bound. */
};

struct catalog {
    struct buffer statements; /* A struct logged_statement for each, in the order in which they were met. */
    struct table by_site;
    struct table by_text;
    struct table failures_by_ring;
    const struct site *last_site; /* This and `last_index` spare most entries the search. */
    uint32_t last_index;
    bool failed; /* Memory ran out. */
};

/* Counts an entry's records, and gives the index of its statement. Returns false if memory ran out. */
bool catalog_add(struct catalog *catalog, const struct entry *entry, uint32_t *index);

/* Call this once the merge has been read to its end, to fetch the counts of failures. */
void catalog_count_failures(struct catalog *catalog, const struct merge *merge);

/* One ring's share of a statement's failures, once they have been counted. */
uint64_t catalog_ring_failures(const struct catalog *catalog, const struct logged_statement *statement,
                               const struct ring *ring);

void catalog_free(struct catalog *catalog);

static inline size_t catalog_count(const struct catalog *catalog) {
    return ITEM_COUNT(struct logged_statement, catalog->statements);
}

static inline struct logged_statement *catalog_at(const struct catalog *catalog, size_t index) {
    return &ITEMS(struct logged_statement, catalog->statements)[index];
}

/* Orders statements as they stand in their sources. Only the sites of one statement are equal. */
int statements_order(const struct site *a, const struct site *b);

/* Adds a statement's file and line, and its text in quotes, for a terminal. */
void statement_add_text(struct buffer *out, const struct site *site);

/* Adds the fields that name a statement and count its failures, with no comma before the first. */
void logged_statement_add_json(struct buffer *out, const struct logged_statement *statement);

#endif
