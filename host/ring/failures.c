/* Reads the kept failures, and folds them by statement. */
#include "ring/failures.h"

#include "base/buffer.h"

#define KEPT_UNITS (RING_KEPT_BYTES / DEVLOG_UNIT_BYTES)

#define MOST_KEPT (KEPT_UNITS / DEVLOG_LINE_UNITS)

/* A statement that has failed, and how often. */
struct count {
    const struct site *site;
    uint64_t count;
};

/* An index of the kept channel. It stands on the stack, so that failures are listed even when memory is short. */
struct kept {
    size_t statement_count;
    struct count statements[MOST_KEPT]; /* In the order of their first entries. */
    size_t entry_count;
    struct {
        uint16_t unit;
        uint16_t statement;
    } entries[MOST_KEPT];
    _Alignas(16) uint8_t bodies[RING_KEPT_BYTES]; /* Each body is copied to its entry's own offset. */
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
    if (after == &assertions)
        return NULL;
    const struct site *site = site_next(ring, after != NULL ? after->number : 0);
    while (site != NULL && !site_is_failure(site))
        site = site_next(ring, site->number);
    return site == NULL && ring_sites_full(ring) ? &assertions : site;
}

/* Returns the index of the site's statement, or `size` if it is not in the list. */
static size_t find_statement(const struct count *list, size_t size, const struct site *site) {
    size_t index = 0;
    while (index < size && !site_same_statement(list[index].site, site))
        ++index;
    return index;
}

static uint32_t take_one(struct ring *ring, struct kept *kept, uint32_t unit, struct entry *entry) {
    const size_t offset = (size_t)unit * DEVLOG_UNIT_BYTES;
    return entry_take(ring, ring->header->state.kept_position + unit,
                      ring_table(ring, ring->geometry.kept_offset + offset), RING_KEPT_BYTES - offset,
                      kept->bodies + offset, entry);
}

/* Takes an entry with its continuations, and returns how many units they fill. Returns 0 if no entry starts there. */
static uint32_t take_kept(struct ring *ring, struct kept *kept, uint32_t unit, struct entry *entry) {
    uint32_t units = take_one(ring, kept, unit, entry);
    if (units == 0 || entry_is_continuation(entry))
        return 0;
    while (entry->body_bytes < entry_whole_bytes(entry)) {
        struct entry continuation;
        const uint32_t more = take_one(ring, kept, unit + units, &continuation);
        if (more == 0 || !entry_is_continuation(&continuation))
            break;
        entry_continue(entry, kept->bodies + (size_t)unit * DEVLOG_UNIT_BYTES, &continuation);
        units += more;
    }
    return units;
}

static void index_entries(struct ring *ring, struct kept *kept) {
    kept->statement_count = kept->entry_count = 0;
    for (uint32_t unit = 0, units; unit < KEPT_UNITS; unit += units != 0 ? units : DEVLOG_LINE_UNITS) {
        struct entry entry;
        units = take_kept(ring, kept, unit, &entry);
        if (units == 0 || !site_is_failure(entry.site))
            continue;
        const size_t statement = find_statement(kept->statements, kept->statement_count, entry.site);
        if (statement == kept->statement_count)
            kept->statements[kept->statement_count++] = (struct count){entry.site, 0};
        kept->entries[kept->entry_count].unit = (uint16_t)unit;
        kept->entries[kept->entry_count++].statement = (uint16_t)statement;
    }
}

static uint64_t untaken(const struct ring *ring, const struct site *site) {
    struct devlog_site tallies;
    ring_copy_shared(&tallies, site_tallies(ring, site), sizeof tallies);
    tallies.tally &= DEVLOG_FAILURES_MASK;
    tallies.total &= DEVLOG_FAILURES_MASK;
    return tallies.tally > tallies.total ? tallies.tally - tallies.total : 0;
}

/* Fills in a statement's failure, with records that point into `entries`. */
static struct failure kept_failure(struct ring *ring, struct kept *kept, size_t statement,
                                   struct entry entries[DEVLOG_KEPT_FAILURES]) {
    struct failure failure = {.site = kept->statements[statement].site, .count = kept->statements[statement].count};
    for (size_t i = 0; i < kept->entry_count && failure.record_count < DEVLOG_KEPT_FAILURES; ++i) {
        struct entry *entry = &entries[failure.record_count];
        if (kept->entries[i].statement != statement || take_kept(ring, kept, kept->entries[i].unit, entry) == 0)
            continue;
        entry->seq = 0;
        struct devlog_record record = records_of(entry);
        while (failure.record_count < DEVLOG_KEPT_FAILURES && record_next(&record))
            failure.records[failure.record_count++] = record;
    }
    failure.count = failure.count > failure.record_count ? failure.count : failure.record_count;
    return failure;
}

void failures_visit(struct ring *ring, void (*each)(const struct failure *failure, void *user), void *user) {
    struct kept kept;
    index_entries(ring, &kept);
    struct buffer others = {0}; /* A struct count for each statement that has no kept entry. */
    size_t other_count = 0;
    for (const struct site *site = NULL; (site = failures_next_site(ring, site)) != NULL;) {
        const struct count found = {site, untaken(ring, site)};
        if (found.count == 0)
            continue;
        size_t index = find_statement(kept.statements, kept.statement_count, site);
        if (index < kept.statement_count) {
            kept.statements[index].count += found.count;
            continue;
        }
        struct count *list = (void *)others.bytes;
        index = find_statement(list, other_count, site);
        if (index < other_count) {
            list[index].count += found.count;
            continue;
        }
        buffer_add(&others, &found, sizeof found);
        if (others.failed)
            each(&(struct failure){.site = site, .count = found.count}, user);
        else
            ++other_count;
    }
    for (size_t i = 0; i < kept.statement_count; ++i) {
        struct entry entries[DEVLOG_KEPT_FAILURES];
        const struct failure failure = kept_failure(ring, &kept, i, entries);
        each(&failure, user);
    }
    const struct count *list = (const void *)others.bytes;
    for (size_t i = 0; i < other_count; ++i)
        each(&(struct failure){.site = list[i].site, .count = list[i].count}, user);
    buffer_free(&others);
}

static void note_failure(const struct failure *failure, void *found) {
    (void)failure;
    *(bool *)found = true;
}

bool failures_or_fault(struct ring *ring) {
    bool found = STATE_LOAD(ring->header->state.error) != 0;
    failures_visit(ring, note_failure, &found);
    return found;
}
