/* Decides what to make of records that the walk has matched, or found no match for, and keeps the first differences. */
#ifndef DEVLOG_COMPARE_JUDGE_H
#define DEVLOG_COMPARE_JUDGE_H

#include "compare/diff_state.h"

/* The warp of one launch whose records are being matched. */
struct judged_warp {
    uint64_t key[ITEM_KEY_WORDS];
    bool host;
    uint64_t sure_before[SIDES]; /* No record of this launch is missing before one whose seq is lower than this. */
    bool complete[SIDES];        /* No record of this launch is missing at all. */
};

/* Where each lane of a warp has got to. */
struct lane_progress {
    uint64_t steps[32];       /* How far into its thread's records this one is, in whichever run that is further. */
    uint64_t occurrences[32]; /* How often the thread has logged this statement before. */
};

/* Judges these lanes of two entries of one statement. If one run has no such records, its item is NULL. */
void judge_lanes(struct diff *diff, const struct judged_warp *warp, struct item *const items[SIDES], uint32_t lanes,
                 const struct lane_progress *progress);

#endif
