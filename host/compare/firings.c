/* Compares how often sampled statements fired, since their records can't all be matched. */
#include "compare/diff_state.h"

/* Whether the filter may have chosen some of a statement's records and not others. */
static bool splits_statements(const struct filter *filter) {
    bool splits = filter->text != NULL || filter->launch.given;
    for (size_t axis = 0; axis < 3; axis++)
        splits |= filter->block[axis].given || filter->thread[axis].given;
    return splits;
}

static uint64_t whole_firings(const struct logged_statement *statement) {
    return site_is_failure(statement->site) ? statement->failures : statement->records;
}

static uint64_t ring_firings(const struct diff *diff, size_t side, size_t statement, const struct stream *stream) {
    if (stream == NULL)
        return 0;
    uint64_t records = 0;
    table_get(&stream->sample_counts, statement, &records);
    const uint64_t failures =
        catalog_ring_failures(&diff->runs[side].catalog, diff_statement(diff, statement)->of[side], stream->ring);
    return failures > records ? failures : records;
}

/* Stores the counts of the whole runs if they differ, or else of the first two rings that do. Returns whether any do.
 */
static bool find_unequal_firings(const struct diff *diff, size_t statement) {
    struct statement_pair *pair = diff_statement(diff, statement);
    uint64_t *firings = pair->firings;
    for (size_t side = 0; side < SIDES; side++)
        firings[side] = whole_firings(pair->of[side]);
    for (size_t i = 0; firings[SIDE_A] == firings[SIDE_B] && i < ITEM_COUNT(struct stream_pair, diff->streams); i++) {
        struct stream *const *streams = diff_stream(diff, i)->of;
        for (size_t side = 0; side < SIDES; side++)
            firings[side] = ring_firings(diff, side, statement, streams[side]);
        pair->counted_in = streams[streams[SIDE_A] != NULL ? SIDE_A : SIDE_B]->ring;
    }
    return firings[SIDE_A] != firings[SIDE_B];
}

static bool count_may_be_short(const struct diff *diff, const struct statement_pair *pair, size_t side) {
    const struct coverage *coverage = &diff->runs[side].coverage;
    if (!site_is_failure(statement_site(pair)))
        return coverage->running || coverage_has_gaps(coverage);
    return coverage->running || coverage->damaged || pair->of[side]->failures_inexact || diff->runs[1 - side].resumed;
}

void diff_count_firings(struct diff *diff) {
    const struct filter *filter = &diff->options.filter;
    for (size_t i = 0; i < diff_statement_count(diff); i++) {
        struct statement_pair *pair = diff_statement(diff, i);
        const struct site *site = statement_site(pair);
        /* An assertion stops its kernel, so how many threads get as far as failing it is a matter of chance. */
        if (!pair->sampled || !pair->chosen || site->kind == DEVLOG_SITE_ASSERT ||
            (!site_is_failure(site) && site->level < filter->level))
            continue;
        if (splits_statements(filter)) {
            /* The filter can't choose among firings that have no record. But where the whole counts differ, chance may
             * not be why a chosen record has no match. */
            for (size_t side = 0; side < SIDES; side++)
                pair->firings[side] = whole_firings(pair->of[side]);
            pair->counts_unsure = pair->matches[MATCH_SAMPLED] > 0 && pair->firings[SIDE_A] != pair->firings[SIDE_B];
        } else if (find_unequal_firings(diff, i)) {
            const size_t fewer = pair->firings[SIDE_A] < pair->firings[SIDE_B] ? SIDE_A : SIDE_B;
            pair->counts_unsure = count_may_be_short(diff, pair, fewer);
            pair->counts_differ = !pair->counts_unsure;
        }
    }
}
