/* Sums up a process in one line, and groups the processes whose summaries agree. */
#include "report/conclusion.h"

#include "render/text.h"
#include "report/errors.h"
#include "report/inspection_views.h"
#include "report/phrases.h"
#include "report/places_text.h"

#include <inttypes.h>
#include <stdlib.h>

#define SUMMARY_ITEMS 3U

const char *outcome_name(enum outcome outcome) {
    static const char *const names[] = {"exited", "running", "killed", "hung", "failed"};
    return names[outcome];
}

void conclusion_add_outcome(struct buffer *out, enum outcome outcome) {
    for (const char *letter = outcome_name(outcome); *letter != '\0'; ++letter)
        buffer_add_char(out, (char)(*letter - 'a' + 'A'));
    buffer_add_text(out, "  ");
}

static void add_fault(struct buffer *out, const struct ring_findings *odd) {
    if (odd->assertion == NULL && odd->error != 0) {
        buffer_printf(out, "%s (%" PRIu32 ")", error_meaning(odd->error)->name, odd->error);
    } else if (odd->assertion == NULL && odd->faulted) {
        buffer_add_text(out, fault_names(odd->inspection.fault.kind)->words);
    } else if (odd->failures.size > 0) {
        const struct site *site = ITEMS(struct found_failure, odd->failures)->site;
        buffer_add_text(out, odd->assertion != NULL ? "assertion `" : "expectation `");
        phrase_add_text(out, site->expression, SHORT_COLUMNS);
        buffer_add_text(out, "` at ");
        phrase_add_place(out, site);
    } else {
        buffer_add_text(out, "a launch of ");
        phrase_add_kernel(out, odd->launches.refusals, SHORT_COLUMNS);
        buffer_add_text(out, " was refused");
    }
}

static bool left_running(const struct findings *findings) {
    return findings->odd != NULL && STATE_LOAD(findings->odd->ring->header->state.ending) == RING_UNSETTLED;
}

/* Says how the process ended. The outcome must not be OUTCOME_RUNNING. */
static void add_ending(struct buffer *out, const struct findings *findings) {
    if (findings->outcome == OUTCOME_FAILED) {
        add_fault(out, findings->odd);
    } else if (findings->outcome == OUTCOME_HUNG) {
        const bool idle = findings->odd->inspected && findings->odd->inspection.position_count == 0;
        buffer_add_text(out, idle ? "with no kernel running" : "until it was inspected");
    } else if (findings->signal != 0 && findings->outcome == OUTCOME_EXITED) {
        buffer_add_text(out, "when its parent ended it with ");
        phrase_add_signal(out, findings->signal);
    } else if (findings->signal != 0) {
        buffer_add_text(out, "by ");
        phrase_add_signal(out, findings->signal);
        if (findings->ended_by_parent)
            buffer_add_text(out, " from its parent");
    } else if (findings->outcome == OUTCOME_KILLED) {
        buffer_add_text(out, findings->damaged ? "by a signal or _exit, unless the damage hides its exit"
                                               : "by a signal, or it left through _exit");
    } else {
        if (findings->exited)
            buffer_printf(out, "with status %" PRId32, findings->exit_status);
        else if (findings->replaced)
            buffer_add_text(out, "by calling exec");
        else
            buffer_add_text(out, "or stopped logging, with no status recorded");
        if (left_running(findings))
            buffer_add_text(out, " while a kernel was still running");
    }
}

void conclusion_add(struct buffer *out, const struct findings *findings) {
    conclusion_add_outcome(out, findings->outcome);
    if (findings->outcome == OUTCOME_RUNNING) {
        buffer_add_text(out, "last moved ");
        text_add_duration(out, findings->quiet_ns);
        buffer_add_text(out, " ago");
        if (findings->stopped)
            buffer_add_text(out, ", and has stopped logging");
    } else {
        add_ending(out, findings);
    }
    if (findings->outcome >= OUTCOME_HUNG || (findings->outcome == OUTCOME_EXITED && left_running(findings))) {
        if (ring_is_host(findings->odd))
            buffer_add_text(out, " in host code");
        else
            buffer_printf(out, " on GPU %" PRId32, findings->odd->ring->identity.device);
    }
    buffer_add_text(out, ", ");
    phrase_add_process(out, findings);
}

/* How much must be the same for two processes to agree, from the strictest test to the loosest. */
enum likeness { SAME_LAUNCH_NUMBERS, SAME_VALUES, SAME_PLACES };

static void add_suspects(struct buffer *out, const struct found_launches *launches, enum likeness likeness) {
    for (size_t i = 0; i < launches->suspect_count && i < SUMMARY_ITEMS; ++i) {
        buffer_add_text(out, i == 0 ? ", in " : " and ");
        if (likeness == SAME_LAUNCH_NUMBERS && launches->suspects[i].number != 0)
            buffer_printf(out, "launch %" PRIu64 " ", launches->suspects[i].number);
        phrase_add_kernel(out, &launches->suspects[i], SHORT_COLUMNS);
    }
    if (launches->suspect_count > SUMMARY_ITEMS)
        buffer_printf(out, " and %zu more", launches->suspect_count + launches->unlisted - SUMMARY_ITEMS);
    if (launches->suspect_count == 0 && launches->launched > 0 && !launches->is_light)
        buffer_add_text(out, ", with no launch in flight");
}

static void add_marks(struct buffer *out, const struct found_warps *warps, enum likeness likeness) {
    for (size_t i = 0; i < ITEM_COUNT(struct warp_group, warps->groups); ++i) {
        const struct warp_group *group = &ITEMS(struct warp_group, warps->groups)[i];
        if (!group->inside || group->encloses || group->rank >= (likeness == SAME_PLACES ? 1 : SUMMARY_ITEMS))
            continue;
        buffer_add_text(out, i == 0 ? ", inside " : " and ");
        if (likeness == SAME_PLACES)
            phrase_add_place(out, group->site);
        else
            phrase_add_mark(out, warps, group);
    }
}

/* A summary leaves out the pid, the device and the times, which differ between ranks that agree. */
static void add_summary(struct buffer *out, const struct findings *findings, enum likeness likeness) {
    buffer_add_text(out, outcome_name(findings->outcome));
    if (findings->outcome != OUTCOME_RUNNING) {
        buffer_add_text(out, findings->outcome == OUTCOME_FAILED ? ": " : " ");
        add_ending(out, findings);
    }
    const struct ring_findings *odd = findings->odd;
    if (findings->outcome != OUTCOME_FAILED && odd != NULL && odd->failures.size + odd->launches.refusal_count > 0) {
        buffer_add_text(out, odd->failures.size > 0 ? ", after a failed " : ", after ");
        add_fault(out, odd);
    }
    for (size_t i = 0; i < findings->ring_count; ++i) {
        const struct ring_findings *found = &findings->rings[i];
        const struct inspected_fault *fault = ring_fault(found);
        /* Where inspection gives the lines of a hang, they alone decide which processes agree. */
        const bool by_lines = found->inspection.position_count > 0;
        if (findings->outcome != OUTCOME_EXITED || odd != NULL)
            add_suspects(out, &found->launches, by_lines ? SAME_PLACES : likeness);
        if (fault != NULL && fault->has_place && found->assertion == NULL) {
            buffer_add_text(out, ", at ");
            place_add_line(out, &fault->place);
        }
        if (by_lines)
            positions_add_summary(out, &found->inspection);
        else
            add_marks(out, &found->warps, likeness);
    }
}

static void drop_summaries(struct groups *groups) {
    while (groups->count > 0)
        buffer_free(&groups->of[--groups->count].summary);
}

/* Puts processes with equal summaries into one group, and returns the size of the largest group. */
static size_t partition(struct groups *groups, const struct findings *processes, size_t count, enum likeness likeness) {
    size_t largest = 0;
    for (size_t i = 0; i < count; ++i) {
        struct group *fresh = &groups->of[groups->count];
        *fresh = (struct group){.first = &processes[i]};
        add_summary(&fresh->summary, &processes[i], likeness);
        struct group *group = groups->of;
        while (strcmp(buffer_text(&group->summary), buffer_text(&fresh->summary)) != 0)
            ++group;
        if (group == fresh)
            ++groups->count;
        else
            buffer_free(&fresh->summary);
        groups->heads[i] = group->first;
        if (++group->size > largest)
            largest = group->size;
    }
    return largest;
}

static int by_oddness(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    if (a->first->outcome != b->first->outcome)
        return a->first->outcome > b->first->outcome ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

bool groups_gather(struct groups *groups, const struct findings *processes, size_t count) {
    *groups = (struct groups){.of = calloc(count + 1, sizeof(struct group)),
                              .heads = (const struct findings **)calloc(count + 1, sizeof(struct findings *))};
    if (groups->of == NULL || groups->heads == NULL)
        return false;
    /* A rank that is one step behind differs from the rest only in a launch number or a value, so those count first. If
     * no majority agrees on them they single nobody out, and a looser test is used. */
    for (enum likeness likeness = SAME_LAUNCH_NUMBERS;; ++likeness) {
        if (partition(groups, processes, count, likeness) * 2 > count || likeness == SAME_PLACES)
            break;
        drop_summaries(groups);
    }
    qsort(groups->of, groups->count, sizeof *groups->of, by_oddness);
    bool whole = true;
    for (size_t i = 0; i < groups->count; ++i)
        whole &= !groups->of[i].summary.failed;
    return whole;
}

void groups_free(struct groups *groups) {
    drop_summaries(groups);
    free(groups->of);
    free((void *)groups->heads);
}
