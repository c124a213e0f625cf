/* Writes findings as the text of a report, in as much detail as fits a screen. */
#include "render/text.h"
#include "report/conclusion.h"
#include "report/errors.h"
#include "report/inspection_views.h"
#include "report/phrases.h"
#include "report/sections.h"
#include "report/views.h"

#include <inttypes.h>

#define SCREEN_LINES 24U
#define LISTED_GROUPS 12U
#define DETAILED_GROUPS 3U
#define GROUP_LINES 16U

/* How many items of each kind are listed. The levels in `details` are tried in turn until the report fits. */
struct detail {
    size_t rings, suspects, failures, values, records, warps, bars;
};

static const struct detail details[] = {
    {8, 8, 6, 3, 5, 16, 6}, {8, 6, 4, 3, 4, 10, 4}, {4, 4, 3, 3, 3, 8, 3}, {4, 4, 3, 1, 2, 6, 2},
    {2, 3, 2, 1, 2, 4, 2},  {2, 2, 1, 1, 1, 3, 1},  {1, 2, 1, 1, 1, 2, 1},
};

static void add_error(struct buffer *out, const struct findings *findings, const struct ring_findings *found) {
    if (found->error == 0)
        return;
    const struct error_meaning *meaning = error_meaning(found->error);
    if (found->assertion != NULL) {
        buffer_printf(out, "  The assertion is the origin. Later CUDA calls report it as %s (%" PRIu32 ").\n",
                      meaning->name, found->error);
        return;
    }
    if (found != findings->odd)
        buffer_printf(out, "  It failed too: %s (%" PRIu32 ").\n", meaning->name, found->error);
    if (ring_fault_is_explained(found))
        return;
    for (const char *const *cause = meaning->causes; *cause != NULL; ++cause)
        buffer_printf(out, "%s%s", cause == meaning->causes ? "  Usual causes: " : "; ", *cause);
    buffer_add_text(out, ".\n");
    if (found->error == ERROR_LAUNCH_TIMEOUT)
        buffer_printf(out, "  A watchdog ends kernels that hold a display's GPU for more than a few seconds. %s\n",
                      found->ring->identity.has_watchdog != 0
                          ? "This GPU has one: use shorter launches, or another GPU."
                          : "This GPU has none, so something else set the limit.");
}

static void add_inspected_fault(struct buffer *out, const struct ring_findings *found) {
    const struct inspected_fault *fault = ring_fault(found);
    if (found->not_inspected != NULL) {
        buffer_add_text(out, "  The GPU was not inspected: ");
        phrase_add_text(out, found->not_inspected, SIZE_MAX);
        buffer_add_text(out, ".\n");
    }
    /* A DEVLOG_ASSERT ends in a trap, and its own record says more. */
    if (fault != NULL && (found->assertion == NULL || fault->kind != FAULT_TRAP))
        fault_add_text(out, &found->inspection, &found->fault_memory);
}

static void add_ring(struct buffer *out, const struct findings *findings, const struct ring_findings *found,
                     const struct detail *detail) {
    add_error(out, findings, found);
    add_inspected_fault(out, found);
    if (!ring_is_host(found))
        section_add_launches(out, findings, found, detail->suspects);
    if (found->hung && found->inspected)
        positions_add_text(out, &found->inspection, detail->warps);
    section_add_failures(out, found, detail->failures, detail->values);
    section_add_records(out, found,
                        found == findings->odd || findings->odd == NULL || detail->records < 2 ? detail->records
                                                                                               : detail->records / 2);
    section_add_warps(out, found, detail->warps);
    section_add_bars(out, found, detail->bars, 0);
    section_add_refusals(out, found, detail->failures);
}

/* Says which records are missing, and why. It claims that none is only if no thread can have been cut short. */
static void add_losses(struct buffer *out, const struct findings *findings) {
    if (findings->undelivered > 0) {
        phrase_add_count(out, findings->undelivered, "record", "records");
        buffer_add_text(
            out,
            " reached no output, because every output had failed. `devlog dump` shows what the rings still hold.\n");
    }
    const size_t start = out->size;
    if (findings->damaged)
        buffer_add_text(out, "The file is damaged or cut short.");
    const char *space = findings->damaged ? " " : "";
    if (findings->lost > 0) {
        buffer_printf(out, "%s%s", space, findings->lost_exact ? "" : "At least ");
        phrase_add_count(out, findings->lost, "record was lost", "records were lost");
        buffer_add_text(out, findings->sites_full ? ": the table of statements is full."
                             : findings->damaged  ? "."
                                                  : " (a larger DEVLOG_RING_SIZE holds more).");
    } else if (findings->overtaken > 0) {
        buffer_add_text(out, space);
        phrase_add_count(out, findings->overtaken, "record was", "records were");
        buffer_add_text(out, " overwritten ahead of the live stream (a larger DEVLOG_RING_SIZE holds more).");
    } else if (findings->sites_full) {
        buffer_printf(out, "%sThe table of statements is full, so later ones show nothing.", space);
    } else if (findings->has_torn_record && findings->torn_record.line != 0) {
        const char *file = findings->torn_record.file, *slash = strrchr(file, '/');
        buffer_add_text(out, "A record that was being written is missing, from ");
        phrase_add_text(out, slash != NULL ? slash + 1 : file, SHORT_COLUMNS);
        buffer_printf(out, "%s%" PRIu32 ".", file[0] != '\0' ? ":" : "line ", findings->torn_record.line);
    } else if (findings->cut_short && !findings->damaged) {
        buffer_add_text(out, "No loss was counted, but a record that was being written may be missing.");
    } else if (!findings->damaged && findings->undelivered == 0) {
        buffer_add_text(out, findings->lost_exact ? "Nothing was lost." : "Nothing was lost, as far as can be told.");
    }
    if (findings->rotated > 0) {
        buffer_add_text(out, out->size > start ? " " : "");
        phrase_add_count(out, findings->rotated, "older record was rotated away.", "older records were rotated away.");
    }
    if (findings->overwritten > 0) {
        buffer_add_text(out, out->size > start ? " " : "");
        if (findings->damaged)
            phrase_add_count(out, findings->overwritten, "record that was delivered is not in it.",
                             "records that were delivered are not in it.");
        else
            phrase_add_count(out, findings->overwritten, "older record was delivered, and since overwritten.",
                             "older records were delivered, and since overwritten.");
    }
    if (out->size > start)
        buffer_add_char(out, '\n');
}

/* Says how a failed or hung process ended, since its conclusion doesn't. */
static void add_afterwards(struct buffer *out, const struct findings *findings) {
    if (findings->outcome < OUTCOME_HUNG)
        return;
    if (findings->outcome == OUTCOME_HUNG)
        buffer_add_text(out, "Inspection destroyed the context. ");
    if (findings->signal != 0) {
        buffer_add_text(out, "The process was then killed by ");
        phrase_add_signal(out, findings->signal);
        buffer_add_text(out, findings->ended_by_parent ? " from its parent. " : ". ");
    } else if (findings->replaced) {
        buffer_add_text(out, "The process then called exec. ");
    } else if (findings->exited) {
        buffer_printf(out, "The process exited with status %" PRId32 ". ", findings->exit_status);
    }
}

/* Gives the rings in the order in which they are shown: the conclusion's ring, the other GPUs, and then the host.
 * Turns run from 0 to ring_count, and a turn that has no ring gives NULL. */
static const struct ring_findings *ring_in_turn(const struct findings *findings, size_t turn) {
    if (turn == 0)
        return findings->odd;
    const struct ring_findings *found = &findings->rings[turn % findings->ring_count];
    return found != findings->odd ? found : NULL;
}

static void add_process_in(struct buffer *out, const struct findings *findings, const struct detail *detail) {
    conclusion_add(out, findings);
    buffer_add_char(out, '\n');
    size_t shown = 0;
    for (size_t turn = 0; turn <= findings->ring_count; ++turn) {
        const struct ring_findings *found = ring_in_turn(findings, turn);
        if (found == NULL)
            continue;
        const size_t start = out->size;
        const bool named = findings->outcome >= OUTCOME_HUNG && turn == 0;
        if (ring_is_host(found) && shown > 0 && found->failures.size + found->bars.size > 0)
            buffer_add_text(out, "In host code:\n");
        else if (!ring_is_host(found) && !named && (findings->ring_count > 2 || shown > 0))
            buffer_printf(out, "On GPU %" PRId32 ":\n", found->ring->identity.device);
        const size_t body = out->size;
        add_ring(out, findings, found, detail);
        if (out->size == body || shown++ >= detail->rings)
            out->size = start;
    }
    section_add_rest(out, shown, detail->rings, " of its rings, which devlog report -o json lists");
    add_afterwards(out, findings);
    add_losses(out, findings);
}

static void add_process(struct buffer *out, const struct findings *findings, size_t most_lines) {
    struct buffer lines = {0};
    for (size_t i = 0; i < sizeof details / sizeof *details; ++i) {
        lines.size = 0;
        add_process_in(&lines, findings, &details[i]);
        if (phrase_count_lines(&lines) <= most_lines)
            break;
    }
    phrase_add_lines(out, &lines, SCREEN_COLUMNS, 0);
    buffer_free(&lines);
}

/* Lists a group's members by rank if all of them have one, and otherwise by pid. */
static void add_members(struct buffer *out, const struct findings *processes, size_t count, const struct groups *groups,
                        const struct group *group) {
    bool ranked = true;
    for (size_t i = 0; i < count; ++i)
        ranked &= groups->heads[i] != group->first || processes[i].identity->rank >= 0;
    struct buffer numbers = {0};
    for (size_t i = 0; i < count; ++i)
        if (groups->heads[i] == group->first)
            buffer_add(&numbers, ranked ? &processes[i].identity->rank : &processes[i].identity->pid, sizeof(int32_t));
    buffer_printf(out, "%s%s ", ranked ? "rank" : "pid", group->size == 1 ? "" : "s");
    phrase_add_numbers(out, ITEMS(uint32_t, numbers), 1, ITEM_COUNT(uint32_t, numbers), 8);
    out->failed |= numbers.failed;
    buffer_free(&numbers);
}

static void add_overview(struct buffer *out, const struct findings *processes, size_t count,
                         const struct groups *groups) {
    enum outcome worst = OUTCOME_EXITED;
    size_t as_bad = 0;
    for (size_t i = 0; i < count; ++i)
        worst = processes[i].outcome > worst ? processes[i].outcome : worst;
    for (size_t i = 0; i < count; ++i)
        as_bad += processes[i].outcome == worst;

    struct buffer lines = {0};
    conclusion_add_outcome(&lines, worst);
    buffer_printf(&lines, "%zu of %zu processes", as_bad, count);
    if (groups->count == 1) {
        buffer_add_text(&lines, ", which all agree\n");
    } else if (groups->count == 2 && groups->of[0].size < groups->of[1].size) {
        buffer_add_text(&lines, "; ");
        add_members(&lines, processes, count, groups, groups->of);
        buffer_add_text(&lines, groups->of->size == 1 ? " differs from the rest\n" : " differ from the rest\n");
    } else {
        buffer_printf(&lines, "; they fall into %zu groups\n", groups->count);
    }
    for (size_t i = 0; i < groups->count && i < LISTED_GROUPS; ++i) {
        buffer_add_text(&lines, "  ");
        add_members(&lines, processes, count, groups, &groups->of[i]);
        buffer_printf(&lines, ": %s\n", buffer_text(&groups->of[i].summary));
    }
    section_add_rest(&lines, groups->count, LISTED_GROUPS, ", which devlog report -o json lists");
    phrase_add_lines(out, &lines, SCREEN_COLUMNS, 0);
    buffer_free(&lines);
}

void view_add_text(struct buffer *out, const struct findings *processes, size_t count) {
    if (count < 2) {
        if (count == 1)
            add_process(out, processes, SCREEN_LINES);
        return;
    }
    struct groups groups;
    if (groups_gather(&groups, processes, count)) {
        add_overview(out, processes, count, &groups);
        for (size_t i = 0, detailed = 0; i < groups.count && detailed < DETAILED_GROUPS; ++i) {
            const struct findings *first = groups.of[i].first;
            if ((!first->due && !first->live) || first->already_shown)
                continue;
            buffer_add_char(out, '\n');
            add_process(out, first, GROUP_LINES);
            ++detailed;
        }
    } else {
        out->failed = true;
    }
    groups_free(&groups);
}
