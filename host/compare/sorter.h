/* Sorts any number of items by their keys, in bounded memory. Items with equal keys keep their order.
 *
 * A sorter belongs to one thread at a time, and blocks on its temporary file. Its failures go to its scratch. */
#ifndef DEVLOG_COMPARE_SORTER_H
#define DEVLOG_COMPARE_SORTER_H

#include "compare/spool.h"

struct sorter;

/* Returns NULL if memory ran out. */
struct sorter *sorter_open(struct scratch *scratch);
void sorter_close(struct sorter *sorter);

/* Copies an item and its entry's body. The entry's ring must stay open. */
void sorter_add(struct sorter *sorter, const struct item *item);

/* Call this after the last sorter_add. */
void sorter_finish(struct sorter *sorter);

/* Returns the next item in order, which the caller may change, and which is valid until the next call. After the last
 * it returns NULL, and the sorter is then empty and can be used again. */
struct item *sorter_next(struct sorter *sorter);

static inline int keys_order(const uint64_t a[ITEM_KEY_WORDS], const uint64_t b[ITEM_KEY_WORDS]) {
    for (size_t i = 0; i < ITEM_KEY_WORDS; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

#endif
