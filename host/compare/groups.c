/* Brings together those things of two runs that have the same signature. */
#include "compare/groups.h"

#include <stdlib.h>

void groups_add(struct buffer *candidates, uint64_t signature, size_t side, size_t index) {
    buffer_add(candidates, &(struct candidate){signature, (uint32_t)side, (uint32_t)index}, sizeof(struct candidate));
}

static int candidates_order(const void *one, const void *other) {
    const struct candidate *a = one, *b = other;
    return a->signature != b->signature ? ORDER(a->signature, b->signature)
           : a->side != b->side         ? ORDER(a->side, b->side)
                                        : ORDER(a->index, b->index);
}

void groups_visit(struct buffer *candidates, void (*each)(const struct candidate_group *group, void *user),
                  void *user) {
    struct candidate *all = ITEMS(struct candidate, *candidates);
    const size_t count = ITEM_COUNT(struct candidate, *candidates);
    if (count > 0)
        qsort(all, count, sizeof *all, candidates_order);
    for (size_t at = 0; at < count;) {
        struct candidate_group group = {.of[SIDE_A] = all + at};
        for (const uint64_t signature = all[at].signature; at < count && all[at].signature == signature; at++)
            group.count[all[at].side]++;
        group.of[SIDE_B] = group.of[SIDE_A] + group.count[SIDE_A];
        each(&group, user);
    }
    candidates->size = 0;
}
