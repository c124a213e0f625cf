/* Decides which statement of one build is which of another. Lines may have shifted, so it goes by their text. */
#ifndef DEVLOG_COMPARE_PAIR_STATEMENTS_H
#define DEVLOG_COMPARE_PAIR_STATEMENTS_H

#include "compare/groups.h"
#include "ring/site.h"

struct pairing {
    const struct site *site;
    uint32_t index;   /* The caller's own number for the statement. */
    uint32_t partner; /* Set to the position of the same statement in the other list, or NO_PARTNER. */
    bool loose;       /* Set if the pair is a guess, as when the function, file name or arguments differ. */
};

/* Sorts each list of distinct statements, and pairs them. Returns false if memory ran out. */
bool pair_statements(struct pairing *const lists[SIDES], const size_t counts[SIDES]);

#endif
