/* Reads the kept failures, and folds them by statement. */
#include "ring/failures.h"

#include <stdlib.h>

#define KEPT_UNITS (RING_KEPT_BYTES / DEVLOG_UNIT_BYTES)

struct kept {
    size_t entry_count;
    struct entry entries[KEPT_UNITS / DEVLOG_LINE_UNITS];
    _Alignas(16) uint8_t bodies[RING_KEPT_BYTES];
    size_t failure_count;
    struct failure failures[DEVLOG_SITE_COUNT + 1];
};

#define UNKNOWN_SITE(its_number, its_kind)                                                                             \
    {                                                                                                                  \
        .number = (its_number), .kind = (its_kind), .file = "?", .function = "?", .format = "",                        \
        .expression = "(no room for its text)"                                                                         \
    }

const struct site *failures_next_site(struct ring *ring, const struct site *after) {
    static const struct site expectations = UNKNOWN_SITE(0, DEVLOG_SITE_EXPECT);
    static const struct site assertions = UNKNOWN_SITE(DEVLOG_SITE_NONE_FATAL, DEVLOG_SITE_ASSERT);
    if (after == NULL && ring_sites_full(ring))
        return &expectations;
    const struct site *site = site_next(ring, after != NULL ? after->number : 0);
    while (site != NULL && !site_is_failure(site))
        site = site_next(ring, site->number);
    return site == NULL && after != &assertions && ring_sites_full(ring) ? &assertions : site;
}

static struct failure *failure_of(struct kept *kept, const struct site *site) {
    for (size_t i = 0; i < kept->failure_count; ++i) {
        if (site_same_statement(kept->failures[i].site, site))
            return &kept->failures[i];
    }
    kept->failures[kept->failure_count].site = site;
    return &kept->failures[kept->failure_count++];
}

static void read_entries(struct ring *ring, struct kept *kept) {
    const uint32_t first = ring->header->state.kept_position;
    for (uint32_t unit = 0; unit < KEPT_UNITS;) {
        const size_t offset = (size_t)unit * DEVLOG_UNIT_BYTES;
        struct entry entry;
        const uint32_t units = entry_take(ring, first + unit, ring_table(ring, ring->geometry.kept_offset + offset),
                                          RING_KEPT_BYTES - offset, kept->bodies + offset, &entry);
        unit += units != 0 ? units : DEVLOG_LINE_UNITS;
        if (units == 0 || !site_is_failure(entry.site))
            continue;
        entry.seq = 0;
        kept->entries[kept->entry_count] = entry;
        struct failure *failure = failure_of(kept, entry.site);
        struct devlog_record record = records_of(&kept->entries[kept->entry_count++]);
        while (failure->record_count < DEVLOG_KEPT_FAILURES && record_next(&record))
            failure->records[failure->record_count++] = record;
    }
}

void failures_visit(struct ring *ring, void (*each)(const struct failure *failure, void *user), void *user) {
    struct kept *kept = calloc(1, sizeof *kept);
    if (kept == NULL)
        return;
    read_entries(ring, kept);
    for (const struct site *site = NULL; (site = failures_next_site(ring, site)) != NULL;) {
        struct devlog_site tallies;
        ring_copy_shared(&tallies, site_tallies(ring, site), sizeof tallies);
        if (tallies.tally > tallies.total)
            failure_of(kept, site)->count += tallies.tally - tallies.total;
    }
    for (size_t i = 0; i < kept->failure_count; ++i) {
        struct failure *failure = &kept->failures[i];
        failure->count = failure->count > failure->record_count ? failure->count : failure->record_count;
        each(failure, user);
    }
    free(kept);
}
