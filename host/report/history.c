/* What a report remembers of one ring's entries, in bounded memory. */
#include "report/history.h"

#include "base/clock.h"
#include "ring/record.h"

#define MAX_GAPS 4096U
#define RATE_WINDOW_NS (400 * NS_PER_MS)

/* A run of records that were missing from the entries fed. */
struct gap {
    uint64_t seq;
    uint64_t count;
};

bool held_set(struct held *held, const struct entry *entry) {
    held->body.size = 0;
    buffer_add(&held->body, entry->body, entry->body_bytes);
    held->entry = *entry;
    held->entry.body = (const uint8_t *)held->body.bytes;
    if (held->body.failed)
        held->entry.site = NULL;
    return !held->body.failed;
}

bool launch_has_grid_id(const struct launch *launch) {
    return launch->grid_id != 0 && !launch->is_graph && !launch->captured;
}

bool entry_is_from(const struct entry *entry, const struct launch *launch) {
    if (entry->node != 0 && launch->node != 0 && !launch->captured)
        return entry->graph == launch->graph && entry->node == launch->node &&
               (entry->replay == 0 || entry->replay == launch->replay);
    if (!entry_names_launch(entry))
        return launch_has_grid_id(launch) && (uint32_t)entry->grid_id == launch->grid_id;
    return entry->launch != 0 && entry->launch == launch->number;
}

static uint64_t unreached_part(const struct history *history, struct gap gap) {
    const struct ring_state *state = &history->ring->header->state;
    const uint64_t reached = STATE_LOAD(state->delivered) + STATE_LOAD(state->lost);
    const uint64_t passed = reached > gap.seq ? reached - gap.seq : 0;
    return gap.count > passed ? gap.count - passed : 0;
}

uint64_t history_unreached(const struct history *history) {
    uint64_t count = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct gap, history->gaps); ++i)
        count += unreached_part(history, ITEMS(struct gap, history->gaps)[i]);
    return count;
}

/* Whether a gap's records were delivered depends on the ring's tables, which an archive stores after its entries. So
 * gaps are only collected here, and are judged when the report is rendered. */
static void add_gap(struct history *history, const struct entry *loss) {
    history->missing += loss->count;
    history->missing_inexact |= !loss->exact;
    if (ITEM_COUNT(struct gap, history->gaps) == MAX_GAPS) {
        /* Joining two gaps moves the second one's records earlier, where they are likelier to count as delivered. The
         * count of lost records therefore stays a lower bound. */
        struct gap *gaps = ITEMS(struct gap, history->gaps);
        for (size_t i = 0; i < MAX_GAPS / 2; ++i)
            gaps[i] = (struct gap){gaps[2 * i].seq, gaps[2 * i].count + gaps[2 * i + 1].count};
        history->gaps.size /= 2;
    }
    const struct gap gap = {loss->seq, loss->count};
    buffer_add(&history->gaps, &gap, sizeof gap);
    history->failed |= history->gaps.failed;
}

static void advance_bar(struct history *history, const struct entry *entry, const struct bar_reading *reading) {
    struct progress seen = {
        .site = entry->site, .now = *reading, .first_done = reading->done, .first_ns = entry->time_ns};
    for (size_t i = 0; i < ITEM_COUNT(struct progress, history->bars); ++i) {
        struct progress *bar = &ITEMS(struct progress, history->bars)[i];
        if (bar->site != seen.site)
            continue;
        if (!bar_is_ahead(reading, &bar->now))
            return;
        if (reading->round == bar->now.round) {
            seen.first_done = bar->first_done;
            seen.first_ns = bar->first_ns;
            const double seconds = ((double)entry->time_ns - (double)bar->first_ns) / (double)NS_PER_S;
            seen.per_second = seconds > 0 ? (double)(reading->done - seen.first_done) / seconds : 0;
        }
        *bar = seen;
        return;
    }
    buffer_add(&history->bars, &seen, sizeof seen);
    history->failed |= history->bars.failed;
}

static void add_progress(struct history *history, const struct entry *entry) {
    history->last_step = *entry;
    history->last_step.body = NULL;
    struct bar_reading reading;
    for (struct devlog_record record = records_of(entry); record_next(&record) && message_read_bar(&record, &reading);)
        advance_bar(history, entry, &reading);
}

static const struct entry *newest(const struct tail *tail) {
    return &tail->entries[(tail->count - 1) % HISTORY_RECORDS].entry;
}

static bool belongs(const struct tail *tail, const struct entry *entry) {
    if (tail->count == 0)
        return false;
    const struct entry *last = newest(tail);
    return last->launch == entry->launch && last->graph == entry->graph && last->node == entry->node &&
           last->replay == entry->replay && (entry_names_launch(entry) || last->grid_id == entry->grid_id);
}

/* Chooses the tail to reuse: an empty one, or else the least recently written. A running launch's tail is spared, so
 * that a hung kernel's last records outlast what other streams log. */
static size_t spare_tail(const struct history *history) {
    size_t spare = 0;
    uint64_t spare_seq = UINT64_MAX;
    for (size_t i = 0; i < HISTORY_TAILS; ++i) {
        if (history->tails[i].count == 0)
            return i;
        const struct entry *last = newest(&history->tails[i]);
        struct launch launch;
        const bool needed = last->seq < spare_seq && last->node == 0 && last->launch != 0 &&
                            journal_get(history->ring, last->launch, &launch) && launch.state == LAUNCH_RUNNING;
        if (last->seq < spare_seq && !needed) {
            spare = i;
            spare_seq = last->seq;
        }
    }
    return spare;
}

static void add_to_tail(struct history *history, const struct entry *entry) {
    if (!belongs(&history->tails[history->current_tail], entry)) {
        size_t found = 0;
        while (found < HISTORY_TAILS && !belongs(&history->tails[found], entry))
            ++found;
        if (found == HISTORY_TAILS) {
            found = spare_tail(history);
            history->tails[found].count = 0;
        }
        history->current_tail = found;
    }
    struct tail *tail = &history->tails[history->current_tail];
    history->failed |= !held_set(&tail->entries[tail->count++ % HISTORY_RECORDS], entry);
}

void history_add(struct history *history, const struct entry *entry) {
    if (entry->site == NULL) {
        add_gap(history, entry);
        return;
    }
    if (history->stored == 0)
        history->first_ns = entry->time_ns;
    history->stored += entry->count;
    history->last_grid_id = entry->grid_id;
    if (entry->time_ns > history->last_ns)
        history->last_ns = entry->time_ns;
    if (entry->site->kind == DEVLOG_SITE_PROGRESS)
        add_progress(history, entry);
    else if (!site_is_failure(entry->site))
        add_to_tail(history, entry);
}

void history_free(struct history *history) {
    buffer_free(&history->gaps);
    buffer_free(&history->bars);
    for (size_t i = 0; i < HISTORY_TAILS; ++i)
        for (size_t slot = 0; slot < HISTORY_RECORDS; ++slot)
            buffer_free(&history->tails[i].entries[slot].body);
}

double history_rate(struct history *history, int64_t now_ns) {
    const bool first = history->sampled_ns == 0;
    const double elapsed_ns = (double)now_ns - (double)(first ? history->first_ns : history->sampled_ns);
    if (first || elapsed_ns >= (double)RATE_WINDOW_NS) {
        const uint64_t count = history->stored + history->missing;
        const uint64_t added = first ? history->stored : count - history->sampled_count;
        history->per_second = elapsed_ns > 0 ? (double)added * (double)NS_PER_S / elapsed_ns : 0;
        history->sampled_count = count;
        history->sampled_ns = now_ns;
    }
    return history->per_second;
}

/* Returns the newest entry whose seq is below `before`, from `launch` unless that is NULL. */
static const struct entry *preceding(const struct history *history, const struct launch *launch, uint64_t before) {
    const struct entry *best = NULL;
    for (const struct tail *tail = history->tails; tail < history->tails + HISTORY_TAILS; ++tail)
        for (size_t slot = 0; slot < HISTORY_RECORDS && slot < tail->count; ++slot) {
            const struct entry *entry = &tail->entries[slot].entry;
            if (entry->site != NULL && entry->seq < before && (best == NULL || entry->seq > best->seq) &&
                (launch == NULL || entry_is_from(entry, launch)))
                best = entry;
        }
    return best;
}

size_t history_last(const struct history *history, const struct launch *launch, struct entry last[HISTORY_RECORDS]) {
    size_t first = HISTORY_RECORDS;
    for (const struct entry *entry = preceding(history, launch, UINT64_MAX); entry != NULL && first > 0;
         entry = preceding(history, launch, entry->seq))
        for (uint32_t lane = 32; lane-- > 0 && first > 0;)
            if ((entry->shown >> lane & 1U) != 0) {
                last[--first] = *entry;
                last[first].shown = 1U << lane;
            }
    memmove(last, last + first, (HISTORY_RECORDS - first) * sizeof *last);
    return HISTORY_RECORDS - first;
}
