/* Goes through two sorted runs side by side, one warp of one launch at a time, and matches their records.
 *
 * Two warps that did the same have the same entries in the same order, and are matched as they come. From the point at
 * which they part, the rest of their records are sorted once more, by statement, lane and occurrence. */
#include "compare/judge.h"
#include "compare/launch_order.h"

#include <errno.h>
#include <stdlib.h>

#define STEP_LAST ((UINT64_C(1) << STEP_SHIFT) - 1)

/* A thread of a run that died may have stopped short for that reason alone. What it never got to log has this bit in
 * its step, and so comes after the other differences of its launch. */
#define STEP_AFTER_DEATH (UINT64_C(1) << 63)

/* The words of an item's key while the rest of a warp is sorted. */
enum { REST_STATEMENT, REST_LANE, REST_OCCURRENCE };

/* A number for each lane of the current warp. They are zeroed when first used, since most warps use few. */
struct lane_counts {
    uint64_t warp_number;
    uint32_t used_lanes;
    uint64_t of[32];
};

struct cursor {
    struct item *item;      /* The next, or NULL at the end. Lanes leave `entry.shown` as they are matched. */
    uint64_t stored_launch; /* This and `launch` are the item's KEY_LAUNCH, as it was sorted and as it is compared. */
    uint64_t launch;
    bool begun;
    struct lane_counts steps;
    struct lane_counts *occurrences; /* One for each statement. */
    struct sorter *rest;
    int64_t launch_start_ns;
};

struct walk {
    struct diff *diff;
    struct cursor cursors[SIDES];
    struct judged_warp warp;
    uint64_t warp_number;
    struct lane_progress progress;
};

static uint64_t launch_key(const struct diff *diff, size_t side, const struct cursor *cursor) {
    const struct stream *stream = run_stream(&diff->runs[side], cursor->item->stream);
    const uint64_t pair = (uint64_t)stream->pair << KEY_PAIR_SHIFT, number = cursor->item->key[KEY_LAUNCH] - pair;
    if (diff_stream(diff, stream->pair)->by_grid)
        return cursor->begun && cursor->launch >= pair ? cursor->launch + 2 : pair | launch_plain_order(0);
    const struct known_launch *launch = launches_find(&stream->launches, number);
    return pair | (launch != NULL ? launch->order : launch_plain_order(number));
}

static void advance(struct walk *walk, size_t side) {
    struct cursor *cursor = &walk->cursors[side];
    cursor->item = sorter_next(walk->diff->runs[side].sorter);
    if (cursor->item == NULL)
        return;
    if (!cursor->begun || cursor->item->key[KEY_LAUNCH] != cursor->stored_launch) {
        cursor->launch = launch_key(walk->diff, side, cursor);
        cursor->stored_launch = cursor->item->key[KEY_LAUNCH];
        cursor->begun = true;
    }
    cursor->item->key[KEY_LAUNCH] = cursor->launch;
}

/* That side's next item, or NULL if it has no more in the current warp. */
static struct item *in_warp(struct walk *walk, size_t side) {
    struct cursor *cursor = &walk->cursors[side];
    if (cursor->item == NULL || keys_order(cursor->item->key, walk->warp.key) != 0)
        return NULL;
    if (cursor->item->entry.time_ns < cursor->launch_start_ns)
        cursor->launch_start_ns = cursor->item->entry.time_ns;
    return cursor->item;
}

static uint64_t *counts_of(const struct walk *walk, struct lane_counts *counts, uint32_t lanes) {
    const uint32_t used = counts->warp_number == walk->warp_number ? counts->used_lanes : 0;
    for (uint32_t fresh = lanes & ~used; fresh != 0; fresh &= fresh - 1)
        counts->of[__builtin_ctz(fresh)] = 0;
    counts->warp_number = walk->warp_number;
    counts->used_lanes = used | lanes;
    return counts->of;
}

/* Counts the records of these lanes, and stores where each stands. */
static void count_lanes(struct walk *walk, size_t side, uint32_t lanes, struct lane_progress *progress) {
    struct cursor *cursor = &walk->cursors[side];
    const struct statement_pair *pair = diff_statement(walk->diff, cursor->item->statement);
    const bool shared = statement_is_shared(pair) && !pair->sampled;
    uint64_t *steps = counts_of(walk, &cursor->steps, lanes);
    uint64_t *occurrences = counts_of(walk, &cursor->occurrences[cursor->item->statement], lanes);
    for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        const uint64_t step = shared ? steps[lane] | STEP_LAST : steps[lane];
        steps[lane] = step + (shared || (!pair->sampled && (step & STEP_LAST) < STEP_LAST - 1));
        progress->steps[lane] = step;
        progress->occurrences[lane] = occurrences[lane]++;
    }
}

/* Call this for records that the other run lacks, once all of that run's records in this warp have been counted. */
static void allow_for_death(struct walk *walk, size_t side, uint32_t statement, uint32_t lanes) {
    if (!walk->diff->runs[1 - side].coverage.died || !statement_is_shared(diff_statement(walk->diff, statement)))
        return;
    const uint64_t *ends = counts_of(walk, &walk->cursors[1 - side].steps, lanes);
    for (; lanes != 0; lanes &= lanes - 1)
        if (walk->progress.steps[__builtin_ctz(lanes)] >= ends[__builtin_ctz(lanes)])
            walk->progress.steps[__builtin_ctz(lanes)] |= STEP_AFTER_DEATH;
}

/* Judges these lanes of the next items, and moves past them. One item may be NULL. Where there are two, their
 * threads have done the same so far, and so stand at the same steps. */
static void take_lanes(struct walk *walk, struct item *a, struct item *b, uint32_t lanes) {
    struct item *const items[SIDES] = {a, b};
    for (size_t side = 0; side < SIDES; side++)
        if (items[side] != NULL)
            count_lanes(walk, side, lanes, &walk->progress);
    if (a == NULL || b == NULL)
        allow_for_death(walk, a != NULL ? SIDE_A : SIDE_B, (a != NULL ? a : b)->statement, lanes);
    judge_lanes(walk->diff, &walk->warp, items, lanes, &walk->progress);
    for (size_t side = 0; side < SIDES; side++)
        if (items[side] != NULL && (items[side]->entry.shown &= ~lanes) == 0)
            advance(walk, side);
}

/* Gives the records of a side's next entries to its second sorter. It changes only that side's cursor. */
static void add_rest(struct walk *walk, size_t side, uint64_t most_entries) {
    struct lane_progress progress;
    _Alignas(16) uint8_t body[DEVLOG_MAX_ENTRY_BYTES];
    for (const struct item *item; most_entries-- > 0 && (item = in_warp(walk, side)) != NULL; advance(walk, side)) {
        count_lanes(walk, side, item->entry.shown, &progress);
        for (struct devlog_record record = records_of(&item->entry); record_next(&record);) {
            const struct item single = {.key = {[REST_STATEMENT] = item->statement,
                                                [REST_LANE] = record.lane,
                                                [REST_OCCURRENCE] = progress.occurrences[record.lane]},
                                        .step = progress.steps[record.lane],
                                        .statement = item->statement,
                                        .entry = record_alone(&record, body)};
            sorter_add(walk->cursors[side].rest, &single);
        }
    }
}

static void sort_rest(void *context, size_t side) {
    struct walk *walk = context;
    add_rest(walk, side, UINT64_MAX);
    sorter_finish(walk->cursors[side].rest);
}

static void match_rest(struct walk *walk) {
    /* Most warps have too little left to be worth waking a second thread. */
    const size_t few_entries = walk->diff->options.scratch->memory_bytes / 4096;
    add_rest(walk, SIDE_A, few_entries);
    add_rest(walk, SIDE_B, few_entries);
    const bool much = in_warp(walk, SIDE_A) != NULL && in_warp(walk, SIDE_B) != NULL;
    pool_run(much ? walk->diff->options.pool : NULL, SIDES, sort_rest, walk);
    struct item *next[SIDES] = {sorter_next(walk->cursors[SIDE_A].rest), sorter_next(walk->cursors[SIDE_B].rest)};
    while (next[SIDE_A] != NULL || next[SIDE_B] != NULL) {
        const int order = next[SIDE_A] == NULL   ? 1
                          : next[SIDE_B] == NULL ? -1
                                                 : keys_order(next[SIDE_A]->key, next[SIDE_B]->key);
        struct item *const items[SIDES] = {order <= 0 ? next[SIDE_A] : NULL, order >= 0 ? next[SIDE_B] : NULL};
        const struct item *further =
            order > 0 || (order == 0 && next[SIDE_B]->step > next[SIDE_A]->step) ? next[SIDE_B] : next[SIDE_A];
        const uint64_t lane = further->key[REST_LANE];
        walk->progress.steps[lane] = further->step;
        walk->progress.occurrences[lane] = further->key[REST_OCCURRENCE];
        if (order != 0)
            allow_for_death(walk, order < 0 ? SIDE_A : SIDE_B, further->statement, 1U << lane);
        judge_lanes(walk->diff, &walk->warp, items, 1U << lane, &walk->progress);
        for (size_t side = 0; side < SIDES; side++)
            if (items[side] != NULL)
                next[side] = sorter_next(walk->cursors[side].rest);
    }
}

static bool has_no_partner(const struct walk *walk, const struct item *item) {
    return !statement_is_shared(diff_statement(walk->diff, item->statement));
}

static void match_warp(struct walk *walk) {
    for (;;) {
        struct item *a = in_warp(walk, SIDE_A), *b = in_warp(walk, SIDE_B);
        if (a == NULL && b == NULL)
            return;
        if (a != NULL && (b == NULL || has_no_partner(walk, a)))
            take_lanes(walk, a, NULL, a->entry.shown);
        else if (a == NULL || has_no_partner(walk, b))
            take_lanes(walk, NULL, b, b->entry.shown);
        else if (a->statement == b->statement && (a->entry.shown & b->entry.shown) != 0)
            take_lanes(walk, a, b, a->entry.shown & b->entry.shown);
        else
            match_rest(walk);
    }
}

/* Where launches are matched in order and overlap, a gap may have taken all of one that began before the last record
 * ahead of that gap. Then even the records before it may be in the wrong launch. */
static bool order_is_in_doubt(const struct stream_pair *pair) {
    bool overlapping = false, partial = false;
    for (size_t side = 0; side < SIDES && pair->of[side] != NULL; side++) {
        overlapping |= pair->of[side]->overlapping;
        partial |= pair->of[side]->first_gap != NO_GAP || pair->of[side]->open_ended;
    }
    return pair->by_grid && overlapping && partial;
}

/* Works out how far each run can be trusted to hold every record of a launch. */
static void begin_launch(struct walk *walk, uint64_t key) {
    const struct stream_pair *pair = diff_stream(walk->diff, key >> KEY_PAIR_SHIFT);
    for (size_t side = 0; side < SIDES; side++) {
        const struct stream *stream = pair->of[side];
        const struct coverage *coverage = &walk->diff->runs[side].coverage;
        walk->cursors[side].launch_start_ns = INT64_MAX;
        if (stream == NULL) {
            walk->warp.complete[side] = !coverage->damaged && !coverage->running;
            continue;
        }
        const struct known_launch *launch = stream->first_gap != NO_GAP && !pair->by_grid
                                                ? launches_find_order(&stream->launches, key & KEY_LAUNCH_MASK)
                                                : NULL;
        walk->warp.host = stream_is_host(stream);
        walk->warp.sure_before[side] = order_is_in_doubt(pair)           ? 0
                                       : launch != NULL && launch->whole ? NO_GAP
                                                                         : stream->first_gap;
        walk->warp.complete[side] = walk->warp.sure_before[side] == NO_GAP && !stream->open_ended;
    }
}

static void end_launch(struct walk *walk) {
    const struct difference *first = &walk->diff->in_kernel.difference;
    if (first->found && (first->at[AT_STREAM] << KEY_PAIR_SHIFT | first->at[AT_LAUNCH]) == walk->warp.key[KEY_LAUNCH])
        for (size_t side = 0; side < SIDES; side++)
            walk->diff->launch_start_ns[side] = walk->cursors[side].launch_start_ns;
}

static void match_runs(struct walk *walk) {
    advance(walk, SIDE_A);
    advance(walk, SIDE_B);
    for (;;) {
        const struct item *a = walk->cursors[SIDE_A].item, *b = walk->cursors[SIDE_B].item;
        const struct item *least = a == NULL || (b != NULL && keys_order(b->key, a->key) < 0) ? b : a;
        if (least == NULL)
            break;
        if (walk->warp_number++ == 0 || least->key[KEY_LAUNCH] != walk->warp.key[KEY_LAUNCH]) {
            end_launch(walk);
            begin_launch(walk, least->key[KEY_LAUNCH]);
        }
        memcpy(walk->warp.key, least->key, sizeof walk->warp.key);
        match_warp(walk);
    }
    end_launch(walk);
}

void diff_walk(struct diff *diff) {
    struct walk walk = {.diff = diff};
    bool fine = true;
    for (size_t side = 0; side < SIDES; side++) {
        struct cursor *cursor = &walk.cursors[side];
        cursor->occurrences = calloc(diff_statement_count(diff) + 1, sizeof *cursor->occurrences);
        cursor->rest = sorter_open(diff->options.scratch);
        fine = fine && cursor->occurrences != NULL && cursor->rest != NULL;
    }
    if (fine)
        match_runs(&walk);
    else
        scratch_fail(diff->options.scratch, ENOMEM);
    for (size_t side = 0; side < SIDES; side++) {
        free(walk.cursors[side].occurrences);
        sorter_close(walk.cursors[side].rest);
    }
}
