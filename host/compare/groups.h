/* Brings together those things of two runs that have the same signature. Statements, threads and rings are all paired
 * this way, by signatures that ask for less and less. */
#ifndef DEVLOG_COMPARE_GROUPS_H
#define DEVLOG_COMPARE_GROUPS_H

#include "base/buffer.h"

#include <stdint.h>

/* The two runs of a comparison. Arrays of two are indexed by this. */
enum side { SIDE_A, SIDE_B, SIDES };

#define NO_PARTNER UINT32_MAX

struct candidate {
    uint64_t signature;
    uint32_t side;
    uint32_t index;
};

/* The candidates that share a signature. Each side's are in order of index, and one side may have none. */
struct candidate_group {
    const struct candidate *of[SIDES];
    size_t count[SIDES];
};

void groups_add(struct buffer *candidates, uint64_t signature, size_t side, size_t index);

/* Calls `each` for every group, in order of signature, and empties the buffer. */
void groups_visit(struct buffer *candidates, void (*each)(const struct candidate_group *group, void *user), void *user);

#endif
