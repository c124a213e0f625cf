/* Gathers what is known of a process, and judges how it ended. */
#include "report/findings.h"

#include "ring/failures.h"
#include "ring/unfinished.h"

#include <stdlib.h>

/* The history of a ring that gave no entries. */
static const struct history no_history;

static const struct history *history_of(const struct ring_findings *found) {
    return found->history != NULL ? found->history : &no_history;
}

struct failure_search {
    struct buffer assertions;
    struct buffer expectations;
    bool failed;
};

static void add_failure(const struct failure *failure, void *user) {
    struct failure_search *search = user;
    struct buffer *failures = failure->site->kind == DEVLOG_SITE_ASSERT ? &search->assertions : &search->expectations;
    if (buffer_reserve(failures, sizeof(struct found_failure)) == NULL)
        return;
    struct found_failure copy = {.site = failure->site, .count = failure->count};
    for (uint32_t i = 0; i < failure->record_count; ++i) {
        struct entry entry = *failure->records[i].entry;
        entry.shown = 1U << failure->records[i].lane;
        if (held_set(&copy.records[copy.record_count], &entry))
            ++copy.record_count;
        else
            search->failed = true;
    }
    buffer_add(failures, &copy, sizeof copy);
}

static void free_failures(struct buffer *failures) {
    for (size_t i = 0; i < ITEM_COUNT(struct found_failure, *failures); ++i)
        for (size_t record = 0; record < DEVLOG_KEPT_FAILURES; ++record)
            buffer_free(&ITEMS(struct found_failure, *failures)[i].records[record].body);
    buffer_free(failures);
}

static bool gather_failures(struct ring_findings *found) {
    struct failure_search search = {0};
    failures_visit(found->ring, add_failure, &search);
    found->failures = search.assertions;
    buffer_add(&found->failures, search.expectations.bytes, search.expectations.size);
    found->assertion = search.assertions.size > 0 ? ITEMS(struct found_failure, found->failures) : NULL;
    const bool whole = !search.failed && !search.expectations.failed && !found->failures.failed;
    if (found->failures.size > search.assertions.size)
        search.expectations.size = 0; /* found->failures now owns their records. */
    free_failures(&search.expectations);
    return whole;
}

/* A bar's progress is stored twice: in its site, where stores can land out of order, and in records, which can be
 * overwritten. Whichever shows more progress is right. */
static bool gather_bars(struct ring_findings *found) {
    const struct buffer *recorded = &history_of(found)->bars;
    for (const struct site *site = site_next(found->ring, 0); site != NULL;
         site = site_next(found->ring, site->number)) {
        if (site->kind != DEVLOG_SITE_PROGRESS)
            continue;
        const struct devlog_site *counts = site_tallies(found->ring, site);
        struct progress bar = {.site = site,
                               .now = {.done = counts->tally % (UINT64_C(1) << DEVLOG_ROUND_SHIFT),
                                       .total = counts->total,
                                       .round = (uint16_t)(counts->tally >> DEVLOG_ROUND_SHIFT)}};
        for (size_t i = 0; i < ITEM_COUNT(struct progress, *recorded); ++i) {
            const struct progress *other = &ITEMS(struct progress, *recorded)[i];
            if (other->site != site)
                continue;
            bar.per_second = other->per_second;
            if (!bar_is_ahead(&bar.now, &other->now) || bar.now.total == 0)
                bar = *other;
        }
        bar.now.done = bar.now.done < bar.now.total ? bar.now.done : bar.now.total;
        if (bar.now.total != 0)
            buffer_add(&found->bars, &bar, sizeof bar);
    }
    return !found->bars.failed;
}

/* Whether the assertion is known to have failed in the one suspect. launches_gather sets `begun` only for that. */
static bool asserted_in_suspect(const struct ring_findings *found) {
    const struct found_failure *assertion = found->assertion;
    return assertion != NULL && found->launches.suspect_count == 1 &&
           (found->launches.begun ||
            (assertion->record_count > 0 && entry_is_from(&assertion->records[0].entry, found->launches.suspects)));
}

static void gather_last_records(struct ring_findings *found) {
    found->last_count = history_last(history_of(found), NULL, found->last);
    if (found->launches.suspect_count != 1)
        return;
    found->launches.begun |= entry_is_from(&history_of(found)->last_step, found->launches.suspects);
    struct entry own[HISTORY_RECORDS];
    const size_t count = history_last(history_of(found), found->launches.suspects, own);
    if (count == 0)
        return;
    found->launches.begun = true;
    /* A later record of unknown origin could be the suspect's too, and then these aren't its last records. */
    for (size_t i = 0; i < found->last_count; ++i)
        if (!entry_names_launch(&found->last[i]) && !launch_has_grid_id(found->launches.suspects) &&
            found->last[i].seq > own[count - 1].seq)
            return;
    memcpy(found->last, own, count * sizeof *own);
    found->last_count = count;
    found->last_from_suspect = true;
}

static int64_t end_of(const struct ring_findings *found, int64_t process_end_ns) {
    const struct ring_state *state = &found->ring->header->state;
    if (found->assertion != NULL && found->assertion->record_count > 0)
        return found->assertion->records[0].entry.time_ns;
    if (ring_was_stopped(found) && STATE_LOAD(state->error_ns) > 0)
        return STATE_LOAD(state->error_ns);
    return later_ns(process_end_ns, history_of(found)->last_ns);
}

static uint64_t excess(uint64_t count, uint64_t over) {
    return count > over ? count - over : 0;
}

static void count_records(struct findings *findings, const struct ring_findings *found) {
    const struct ring_state *state = &found->ring->header->state;
    const struct history *history = history_of(found);
    const uint64_t unreached = history_unreached(history);
    const uint64_t passed = history->missing - unreached;
    const bool draining = findings->live && !ring_was_stopped(found);
    /* The ring overwrites its oldest records, and the undelivered ones are the newest that were drained. */
    const uint64_t gone = excess(passed, STATE_LOAD(state->lost));
    const uint64_t gone_unseen =
        STATE_LOAD(state->undelivered) > 0
            ? excess(gone, excess(STATE_LOAD(state->delivered), STATE_LOAD(state->undelivered)))
            : 0;
    findings->stored += history->stored;
    findings->undelivered += STATE_LOAD(state->undelivered);
    findings->rotated += found->ring->rotated.records;
    findings->overwritten += gone - gone_unseen;
    findings->overtaken += draining ? unreached : 0;
    findings->lost += STATE_LOAD(state->lost) + gone_unseen + (draining ? 0 : unreached);

    const bool whole = STATE_LOAD(state->ending) == RING_SETTLED || (ring_is_host(found) && findings->exited) ||
                       (STATE_LOAD(state->ending) == RING_OPEN && draining && unreached == 0);
    findings->lost_exact &= whole && !ring_was_stopped(found) && !history->missing_inexact;
    findings->cut_short |= ring_was_stopped(found) || STATE_LOAD(state->ending) == RING_UNSETTLED ||
                           (STATE_LOAD(state->ending) == RING_OPEN && !findings->live && !whole);
    findings->sites_full |= ring_sites_full(found->ring);
    findings->damaged |= found->ring->damaged;
}

/* The worst thing that a ring shows. A later value is worse. */
enum gravity { FINE, BUSY, LEFT_RUNNING, REFUSED, UNEXPECTED, STOPPED_IDLE, HUNG, ERRED, ASSERTED };

static enum gravity gravity_of(const struct ring_findings *found) {
    if (found->assertion != NULL)
        return ASSERTED;
    if (ring_is_dead(found))
        return ERRED;
    if (found->hung)
        return found->inspection.position_count > 0 ? HUNG : STOPPED_IDLE;
    if (found->failures.size > 0)
        return UNEXPECTED;
    if (found->launches.refusal_count > 0)
        return REFUSED;
    if (STATE_LOAD(found->ring->header->state.ending) == RING_UNSETTLED)
        return LEFT_RUNNING;
    return found->launches.suspect_count > 0 || found->warps.groups.size > 0 ? BUSY : FINE;
}

/* If both rings died, the earlier death is the origin, since a host assertion often only checks for a GPU's error. */
static bool is_graver(const struct ring_findings *found, const struct ring_findings *other) {
    if (ring_is_dead(found) && ring_is_dead(other))
        return ring_is_host(other) ? found->error != 0 || found->faulted || found->until_ns < other->until_ns
                                   : found->until_ns < other->until_ns;
    return gravity_of(found) > gravity_of(other);
}

/* Returns the host's ring, which alone says how the process ended. It is usually the first, but damage to an archive
 * can delay it. If the user named only a GPU's ring, that is returned. */
static const struct ring *leading_ring(const struct process *process) {
    for (size_t i = 0; i < process->ring_count; ++i)
        if (process->rings[i]->identity.device < 0)
            return process->rings[i];
    return process->rings[0];
}

static void judge(struct findings *findings, const struct ring *leading) {
    const struct ring_findings *odd = findings->rings;
    for (size_t i = 1; i < findings->ring_count; ++i)
        if (is_graver(&findings->rings[i], odd))
            odd = &findings->rings[i];
    const enum gravity gravity = gravity_of(odd);
    findings->odd = gravity == FINE ? NULL : odd;

    /* A parent that ends an idle child, as a pool does its workers, is an ordinary way to finish. */
    findings->ended_by_parent = !findings->live && process_was_ended_by_parent(&leading->header->state);
    const bool dismissed = findings->ended_by_parent && process_is_idle(findings->process);
    const bool ended = findings->exited || findings->replaced || leading->header->state.detached != 0 ||
                       (leading->identity.device >= 0 && findings->stopped);
    if (gravity >= ERRED)
        findings->outcome = OUTCOME_FAILED;
    else if (odd->hung)
        findings->outcome = OUTCOME_HUNG;
    else if (findings->live)
        findings->outcome = OUTCOME_RUNNING;
    else if (!dismissed && (findings->signal != 0 || !ended))
        findings->outcome = OUTCOME_KILLED;
    else
        findings->outcome = gravity >= REFUSED ? OUTCOME_FAILED : OUTCOME_EXITED;
    findings->due =
        gravity >= LEFT_RUNNING || findings->outcome == OUTCOME_KILLED || (findings->exit_status != 0 && !dismissed);
}

void findings_gather(struct findings *findings, struct process *process, struct history *histories, int64_t now_ns) {
    const struct ring *leading = leading_ring(process);
    const struct ring_state *state = &leading->header->state;
    *findings =
        (struct findings){.process = process,
                          .identity = &leading->identity,
                          .live = process->alive && state->exited == 0 && state->detached == 0 && state->replaced == 0,
                          .stopped = STATE_LOAD(state->ending) != RING_OPEN,
                          .exited = state->exited != 0,
                          .exit_status = state->exited != 0 ? state->exit_status : 0,
                          .signal = state->replaced == 0 ? state->signal : 0,
                          .replaced = state->replaced != 0,
                          .damaged = process->damaged,
                          .lost_exact = true,
                          .rings = calloc(process->ring_count, sizeof(struct ring_findings))};
    findings->failed = findings->rings == NULL;
    if (findings->failed)
        return;
    findings->ring_count = process->ring_count;

    int64_t end_ns = process->alive ? now_ns : 0;
    for (size_t i = 0; i < process->ring_count; ++i)
        end_ns = later_ns(end_ns, STATE_LOAD(process->rings[i]->header->state.alive_ns));

    int64_t moved_ns = 0;
    for (size_t i = 0; i < process->ring_count; ++i) {
        struct ring_findings *found = &findings->rings[i];
        found->ring = process->rings[i];
        found->error = STATE_LOAD(found->ring->header->state.error);
        found->history = histories;
        while (found->history != NULL && found->history->ring != found->ring)
            found->history = found->history->next;

        inspection_gather(found, findings->live);
        findings->failed |= !gather_failures(found);
        found->until_ns = end_of(found, end_ns);
        launches_gather(found);
        found->launches.unfinished = asserted_in_suspect(found);
        found->launches.begun |= found->launches.unfinished;
        inspection_name_launches(found);
        found->fault_memory =
            fault_memory_gather(found->ring, found->launches.suspect_count == 1 ? found->launches.suspects : NULL,
                                &found->inspection.fault);
        gather_last_records(found);
        findings->failed |= !warps_gather(found);
        findings->failed |= !gather_bars(found) || history_of(found)->failed;
        count_records(findings, found);
        moved_ns = later_ns(later_ns(moved_ns, found->ring->identity.ring_start_ns), found->warps.newest_ns);
        moved_ns =
            later_ns(later_ns(moved_ns, STATE_LOAD(found->ring->header->state.moved_ns)), history_of(found)->last_ns);
    }
    findings->quiet_ns = span_ns(moved_ns, end_ns);
    findings->lost_exact &= !findings->damaged;
    judge(findings, leading);
}

void findings_find_torn_record(struct findings *findings) {
    for (size_t i = 0; i < findings->ring_count && findings->cut_short && !findings->has_torn_record; ++i) {
        const struct ring_findings *found = &findings->rings[i];
        if (!findings->damaged && (found->error != 0 || found->faulted || found->hung || !findings->process->alive))
            findings->has_torn_record = unfinished_find(found->ring, &findings->torn_record);
    }
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->ring_count; ++i) {
        struct ring_findings *found = &findings->rings[i];
        free_failures(&found->failures);
        inspection_free(&found->inspection);
        buffer_free(&found->bars);
        buffer_free(&found->warps.groups);
        buffer_free(&found->warps.blocks);
        buffer_free(&found->warps.messages);
    }
    free(findings->rings);
}
