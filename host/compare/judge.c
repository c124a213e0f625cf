/* Decides what to make of records that the walk has matched, or found no match for. */
#include "compare/judge.h"

#include <errno.h>

static bool comes_before(const uint64_t at[AT_WORDS], const struct difference *other) {
    size_t word = 0;
    while (word < AT_WORDS - 1 && at[word] == other->at[word])
        word++;
    return !other->found || at[word] < other->at[word];
}

static void store(struct difference *difference, const uint64_t at[AT_WORDS], struct item *const items[SIDES],
                  uint32_t lane) {
    *difference = (struct difference){.found = true, .lane = lane};
    memcpy(difference->at, at, sizeof difference->at);
    for (size_t side = 0; side < SIDES; side++) {
        if (items[side] != NULL)
            difference->entries[side] = items[side]->entry;
        difference->entries[side].shown = 1U << lane;
        difference->entries[side].body = NULL;
    }
}

static void keep(struct diff *diff, struct kept_difference *kept, const uint64_t at[AT_WORDS],
                 struct item *const items[SIDES], uint32_t lane) {
    if (!comes_before(at, &kept->difference))
        return;
    store(&kept->difference, at, items, lane);
    for (size_t side = 0; side < SIDES; side++) {
        if (items[side] == NULL)
            continue;
        kept->bodies[side].size = 0;
        buffer_add(&kept->bodies[side], items[side]->entry.body, items[side]->entry.body_bytes);
        kept->difference.entries[side].body = (const uint8_t *)kept->bodies[side].bytes;
        if (kept->bodies[side].failed)
            scratch_fail(diff->options.scratch, ENOMEM);
    }
}

static void count(struct diff *diff, struct statement_pair *pair, enum match match, uint32_t lanes) {
    const uint64_t records = (uint64_t)__builtin_popcount(lanes);
    diff->matches[match] += records;
    pair->matches[match] += records;
}

/* Counts lanes that differ, and keeps the first of them if it comes before any so far. */
static void note(struct diff *diff, const struct judged_warp *warp, struct item *const items[SIDES], uint32_t lanes,
                 const struct lane_progress *progress, enum match match) {
    const uint32_t statement = items[items[SIDE_A] != NULL ? SIDE_A : SIDE_B]->statement;
    struct statement_pair *pair = diff_statement(diff, statement);
    count(diff, pair, match, lanes);
    uint32_t lane = (uint32_t)__builtin_ctz(lanes);
    for (; lanes != 0; lanes &= lanes - 1)
        if (progress->steps[__builtin_ctz(lanes)] < progress->steps[lane])
            lane = (uint32_t)__builtin_ctz(lanes);
    const uint64_t at[AT_WORDS] = {[AT_HOST] = warp->host,
                                   [AT_LAUNCH] = warp->key[KEY_LAUNCH] & KEY_LAUNCH_MASK,
                                   [AT_NODE] = warp->key[KEY_NODE],
                                   [AT_STEP] = progress->steps[lane],
                                   [AT_STATEMENT] = statement,
                                   [AT_STREAM] = warp->key[KEY_LAUNCH] >> KEY_PAIR_SHIFT,
                                   [AT_BLOCK] = warp->key[KEY_BLOCK],
                                   [AT_THREAD] = warp->key[KEY_WARP] * 32 + lane,
                                   [AT_OCCURRENCE] = progress->occurrences[lane]};
    if (match == MATCH_DOUBTFUL) {
        keep(diff, &diff->doubtful, at, items, lane);
        return;
    }
    keep(diff, warp->host ? &diff->on_host : &diff->in_kernel, at, items, lane);
    if (comes_before(at, &pair->first))
        store(&pair->first, at, items, lane);
}

static void judge_unmatched(struct diff *diff, const struct judged_warp *warp, struct item *const items[SIDES],
                            uint32_t lanes, const struct lane_progress *progress) {
    const size_t side = items[SIDE_A] != NULL ? SIDE_A : SIDE_B;
    struct statement_pair *pair = diff_statement(diff, items[side]->statement);
    if (pair->sampled)
        count(diff, pair, MATCH_SAMPLED, lanes);
    else if (warp->complete[1 - side] && items[side]->entry.seq < warp->sure_before[side])
        note(diff, warp, items, lanes, progress, side == SIDE_A ? MATCH_ONLY_IN_A : MATCH_ONLY_IN_B);
    else
        count(diff, pair, MATCH_UNCHECKED, lanes);
}

void judge_lanes(struct diff *diff, const struct judged_warp *warp, struct item *const items[SIDES], uint32_t lanes,
                 const struct lane_progress *progress) {
    if (items[SIDE_A] == NULL || items[SIDE_B] == NULL) {
        judge_unmatched(diff, warp, items, lanes, progress);
        return;
    }
    const struct entry *a = &items[SIDE_A]->entry, *b = &items[SIDE_B]->entry;
    struct statement_pair *pair = diff_statement(diff, items[SIDE_A]->statement);
    if (entries_hold_the_same(a, b)) {
        count(diff, pair, MATCH_SAME, lanes);
        return;
    }
    /* Where threads share one count, the same thread's records in two runs may come from different turns of a loop. */
    const bool by_chance =
        pair->sampled && !site_is_failure(a->site) && (pair->many_threads[SIDE_A] || pair->many_threads[SIDE_B]);
    const bool sure = a->seq < warp->sure_before[SIDE_A] && b->seq < warp->sure_before[SIDE_B];
    uint32_t different = 0, partly_lost = 0;
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        const uint32_t lane = (uint32_t)__builtin_ctz(rest);
        const struct devlog_record one = record_of_lane(a, lane), other = record_of_lane(b, lane);
        const struct values_verdict found = values_compare(&one, &other, &diff->options.tolerance, NULL, NULL);
        different |= (uint32_t)found.different << lane;
        partly_lost |= (uint32_t)(found.lost && !found.different) << lane;
        diff->any_cut |= found.cut;
        pair->nonfinite |= sure && !by_chance && found.nonfinite;
        if (sure && !by_chance && found.largest_error > pair->largest_error)
            pair->largest_error = found.largest_error;
    }
    count(diff, pair, MATCH_SAME, lanes & ~different & ~partly_lost);
    count(diff, pair, MATCH_UNCHECKED, partly_lost);
    if (by_chance)
        count(diff, pair, MATCH_SAMPLED, different);
    else if (different != 0)
        note(diff, warp, items, different, progress, sure ? MATCH_DIFFERENT : MATCH_DOUBTFUL);
}
