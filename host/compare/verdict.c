/* Draws a diff's conclusions from what its walk has found. */
#include "compare/diff_state.h"
#include "compare/launch_order.h"

#include <math.h>
#include <stdlib.h>

bool statement_differs(const struct statement_pair *pair) {
    return pair->first.found || pair->counts_differ;
}

enum diff_verdict diff_verdict(const struct diff *diff) {
    bool unsure = coverage_has_gaps(&diff->runs[SIDE_A].coverage) || coverage_has_gaps(&diff->runs[SIDE_B].coverage) ||
                  diff->matches[MATCH_DOUBTFUL] > 0 || diff->matches[MATCH_UNCHECKED] > 0;
    for (size_t i = 0; i < diff_statement_count(diff); i++) {
        if (statement_differs(diff_statement(diff, i)))
            return DIFF_DIFFER;
        unsure |= diff_statement(diff, i)->counts_unsure;
    }
    return unsure ? DIFF_UNSURE : DIFF_AGREE;
}

/* What the host logged before a launch began can't be that launch's doing, so it is the better lead. */
static bool host_goes_first(const struct diff *diff) {
    bool known = false;
    for (size_t side = 0; side < SIDES; side++) {
        const struct entry *entry = &diff->on_host.difference.entries[side];
        if (entry->site == NULL || diff->launch_start_ns[side] == INT64_MAX)
            continue;
        if (entry->time_ns >= diff->launch_start_ns[side])
            return false;
        known = true;
    }
    return known;
}

const struct difference *diff_first(const struct diff *diff) {
    const struct difference *kernel = &diff->in_kernel.difference, *host = &diff->on_host.difference;
    if (host->found && (!kernel->found || host_goes_first(diff)))
        return host;
    if (kernel->found)
        return kernel;
    return diff->doubtful.difference.found && diff_verdict(diff) == DIFF_UNSURE ? &diff->doubtful.difference : NULL;
}

bool diff_used_grids(const struct diff *diff) {
    for (size_t i = 0; i < ITEM_COUNT(struct stream_pair, diff->streams); i++)
        if (diff_stream(diff, i)->by_grid)
            return true;
    return false;
}

struct value_visit {
    uint64_t count;
    uint64_t most;
    uint64_t largest; /* The index of the mismatch with the largest error. */
    double largest_error;
    void (*each)(const struct mismatch *mismatch, bool largest, void *user);
    void *user;
};

static void find_largest(const struct mismatch *mismatch, void *user) {
    struct value_visit *visit = user;
    const double error = mismatch->nonfinite ? INFINITY : mismatch->error;
    if (error > visit->largest_error) {
        visit->largest_error = error;
        visit->largest = visit->count;
    }
    visit->count++;
}

static void pass_on(const struct mismatch *mismatch, void *user) {
    struct value_visit *visit = user;
    if (visit->count < visit->most || visit->count == visit->largest)
        visit->each(mismatch, visit->count == visit->largest, visit->user);
    visit->count++;
}

uint64_t difference_visit_values(const struct diff *diff, const struct difference *difference, uint64_t most,
                                 void (*each)(const struct mismatch *mismatch, bool largest, void *user), void *user) {
    const struct devlog_record a = difference_record(difference, SIDE_A), b = difference_record(difference, SIDE_B);
    struct value_visit visit = {.most = most, .largest = UINT64_MAX, .each = each, .user = user};
    values_compare(&a, &b, &diff->options.tolerance, find_largest, &visit);
    visit.count = 0;
    values_compare(&a, &b, &diff->options.tolerance, pass_on, &visit);
    return visit.count;
}

const char *difference_kernel(const struct diff *diff, const struct difference *difference, size_t side) {
    const struct stream *stream = diff_stream(diff, difference->at[AT_STREAM])->of[side];
    const struct known_launch *launch = launches_find(&stream->launches, difference->entries[side].launch);
    return launch != NULL ? launch->name : "";
}

static int earliest_first(const void *one, const void *other) {
    const struct statement_pair *a = *(const struct statement_pair *const *)one;
    const struct statement_pair *b = *(const struct statement_pair *const *)other;
    if (a->first.found != b->first.found)
        return a->first.found ? -1 : 1;
    for (size_t word = 0; word < AT_WORDS; word++)
        if (a->first.at[word] != b->first.at[word])
            return ORDER(a->first.at[word], b->first.at[word]);
    return ORDER(a, b);
}

void diff_list_statements(const struct diff *diff, struct buffer *list) {
    for (size_t i = 0; i < diff_statement_count(diff); i++) {
        const struct statement_pair *pair = diff_statement(diff, i);
        if (statement_differs(pair))
            buffer_add(list, (const void *)&pair, sizeof(const struct statement_pair *));
    }
    if (list->size > 0)
        qsort(list->bytes, ITEM_COUNT(void *, *list), sizeof(void *), earliest_first);
}
