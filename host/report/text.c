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
        fault_add_text(out, &found->inspection);
}

static void add_neighbour(struct buffer *out, const struct launch *launch) {
    buffer_printf(out, "%" PRIu64, launch->number);
    if (launch->name[0] != '\0' || launch->is_graph) {
        buffer_add_text(out, " ");
        phrase_add_kernel(out, launch, SHORT_COLUMNS);
    }
}

static void add_neighbours(struct buffer *out, const struct findings *findings, const struct ring_findings *found) {
    const struct found_launches *launches = &found->launches;
    if (launches->previous.number != 0) {
        buffer_add_text(out, "  Launch ");
        add_neighbour(out, &launches->previous);
        buffer_add_text(out, " finished.\n");
    }
    if (launches->queued == 0)
        return;
    buffer_add_text(out, "  The ");
    phrase_add_count(out, launches->queued, "launch", "launches");
    if (launches->suspect_count == 1 && launches->cleared == 0)
        buffer_add_text(out, " queued behind it");
    else
        buffer_add_text(out, " queued behind them");
    if (ring_is_dead(found) || findings->outcome == OUTCOME_KILLED)
        buffer_add_text(out, " never ran");
    else if (findings->live && !found->hung)
        buffer_add_text(out, launches->queued == 1 ? " has not begun" : " have not begun");
    else
        buffer_add_text(out, " had not begun");
    if (launches->first_queued.number != 0) {
        buffer_add_text(out, launches->queued == 1 ? ": launch " : ", from launch ");
        add_neighbour(out, &launches->first_queued);
    }
    buffer_add_text(out, ".\n");
}

static void add_latecomers(struct buffer *out, const struct found_launches *launches) {
    if (launches->late == 0)
        return;
    buffer_add_text(out, "  Launch ");
    add_neighbour(out, &launches->first_late);
    if (launches->late > 1)
        buffer_printf(out, " and %s%" PRIu64 " more", launches->late >= RING_LATE_LAUNCHES ? "at least " : "",
                      launches->late - 1);
    buffer_add_text(out, " never ran: ");
    phrase_add_text(out, launches->first_late.reason, NAME_COLUMNS);
    buffer_add_text(out, ".\n");
}

/* Whether the one suspect may have been over at the time in question. If the context died and every launch is
 * journalled, no other kernel is left to blame, so there is no such doubt. */
static bool end_is_in_doubt(const struct ring_findings *found) {
    return suspect_may_have_finished(found, found->launches.suspects) &&
           !(ring_is_dead(found) && ring_journals_all(found));
}

/* Adds a line for each thing that the evidence leaves open about the one suspect. */
static void add_doubts(struct buffer *out, const struct ring_findings *found) {
    const struct launch *launch = found->launches.suspects;
    const char *no_start =
        found->warps.groups.size > 0 ? "Nothing ties the marks below to it" : "No record shows that it began";
    if (launch->is_graph && launch->node == 0 && !launch->captured && !found->launches.named)
        buffer_add_text(out, launch->node_count == 0
                                 ? "  devlog can't see inside this graph, so it can't name the node.\n"
                                 : "  None of its kernels was running, so it was at a node of another kind.\n");
    if (found->launches.cleared > 0) {
        buffer_printf(out, "  %s rules out ", found->inspected ? "Inspection" : "The assertion");
        phrase_add_count(out, found->launches.cleared, "launch", "launches");
        buffer_add_text(out, " that overlapped it.\n");
    }
    if (found->launches.begun)
        return;
    if (launch->chained && !end_is_in_doubt(found))
        buffer_add_text(out, "  It is in a chain of dependent launches, so it may have finished unseen.\n");
    else if (found->assertion != NULL)
        buffer_add_text(out, "  Nothing ties the assertion to it, so that may be in a kernel that isn't journalled.\n");
    else if (!ring_is_dead(found))
        buffer_printf(out, "  %s, so it may have been waiting for other work.\n", no_start);
    else if (!ring_journals_all(found))
        buffer_printf(out, "  %s, so a kernel that isn't journalled could be at fault.\n", no_start);
}

static void add_one_suspect(struct buffer *out, const struct findings *findings, const struct ring_findings *found) {
    const struct launch *launch = found->launches.suspects;
    const bool unrelated = found->assertion != NULL && !found->launches.begun;
    if (ring_is_dead(found) && !unrelated)
        buffer_add_text(out, "Died in ");
    else if (found->hung && found->launches.named)
        buffer_add_text(out, "Hung in ");
    else
        buffer_add_text(out, findings->live && !unrelated && !found->hung ? "In flight: " : "Unfinished: ");
    phrase_add_launch(out, launch);
    buffer_add_char(out, '\n');
    if (end_is_in_doubt(found) && !unrelated) {
        buffer_add_text(out, "  It may have finished unseen, as no journalled launch was queued behind it");
        buffer_add_text(out, ring_is_dead(found) ? ", so the fault may be in a later kernel that isn't journalled.\n"
                                                 : ".\n");
    }
    if (launch->started_ns > 0 && !unrelated && end_is_in_doubt(found) && ring_is_dead(found)) {
        buffer_add_text(out, "  It came first in its stream ");
        text_add_duration(out, span_ns(launch->started_ns, found->until_ns));
        buffer_add_text(out, " before the failure was seen.\n");
    } else if (launch->started_ns > 0 && !unrelated) {
        const bool still = findings->live && !ring_was_stopped(found);
        buffer_printf(out, "  %s %s been %s for ", launch->is_graph ? "The graph" : "It", still ? "has" : "had",
                      found->launches.begun ? "running" : "first in its stream");
        text_add_duration(out, span_ns(launch->started_ns, found->until_ns));
        buffer_add_text(out, found->error != 0 && found->assertion == NULL ? " when the error was seen.\n" : ".\n");
    }
    add_doubts(out, found);
}

static void add_no_suspect(struct buffer *out, const struct findings *findings, const struct ring_findings *found) {
    const struct found_launches *launches = &found->launches;
    const bool cut_short = ring_is_dead(found) || found->ring->header->state.ending == RING_UNSETTLED;
    if (launches->launched == 0) {
        if (cut_short || findings->outcome == OUTCOME_KILLED || findings->live)
            buffer_add_text(out, "No launch was journalled: to name it, use DEVLOG_LAUNCH or devlog run.\n");
    } else if (cut_short && launches->untracked == 0) {
        buffer_printf(out, "Every journalled launch had finished, so %s unjournalled work.\n",
                      ring_is_dead(found) ? "the fault was in" : "what was running was");
    } else if (launches->finished > 0) {
        phrase_add_count(out, launches->finished, "launch", "launches");
        buffer_add_text(out, " finished.\n");
    }
}

static void add_launches(struct buffer *out, const struct findings *findings, const struct ring_findings *found,
                         size_t most) {
    const struct found_launches *launches = &found->launches;
    const struct inspected_grid *faulted = inspection_grid(&found->inspection, found->inspection.fault.grid);
    if (launches->suspect_count == 0 && faulted != NULL) {
        const struct launch launch = launch_of_grid(faulted);
        buffer_add_text(out, "Died in ");
        phrase_add_kernel_and_shape(out, &launch);
        buffer_add_text(out, ", which matches no unfinished launch in the journal\n");
    } else if (launches->suspect_count == 0 && found->inspection.position_count > 0) {
        buffer_add_text(out, "The kernels below match no unfinished launch in the journal.\n");
    } else if (launches->suspect_count == 0) {
        add_no_suspect(out, findings, found);
    } else if (launches->suspect_count == 1) {
        add_one_suspect(out, findings, found);
    } else {
        const size_t count = launches->suspect_count + launches->unlisted;
        if (ring_is_dead(found))
            buffer_printf(out, "Died in one of %zu suspects, which overlapped\n", count);
        else if (launches->named)
            buffer_printf(out, "Hung with %zu launches on the GPU\n", count);
        else
            buffer_printf(out, "%s: %zu launches, each running or waiting for other work\n",
                          findings->live && !found->hung ? "In flight" : "Unfinished", count);
        section_add_suspects(out, found, most);
    }
    add_neighbours(out, findings, found);
    add_latecomers(out, launches);
    if (launches->untracked > 0 && (ring_is_dead(found) || found->ring->header->state.ending != RING_SETTLED)) {
        buffer_add_text(out, "  Too many streams were busy to follow ");
        phrase_add_count(out, launches->untracked, "other launch", "other launches");
        buffer_add_text(out, ", which may not have finished.\n");
    }
}

static void add_ring(struct buffer *out, const struct findings *findings, const struct ring_findings *found,
                     const struct detail *detail) {
    add_error(out, findings, found);
    add_inspected_fault(out, found);
    if (!ring_is_host(found))
        add_launches(out, findings, found, detail->suspects);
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
