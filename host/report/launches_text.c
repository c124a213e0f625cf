/* Writes the lines of a report that say which launches were running, and how sure that is. */
#include "render/text.h"
#include "report/phrases.h"
#include "report/sections.h"

#include <inttypes.h>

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

static void add_one_suspect(struct buffer *out, const struct findings *findings, const struct ring_findings *found,
                            size_t most) {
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
    origin_add_text(out, found->ring, launch, ring_is_dead(found) ? most : most / 4);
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

static void add_light(struct buffer *out, const struct findings *findings, const struct ring_findings *found) {
    const struct found_launches *launches = &found->launches;
    if (launches->untracked == 0)
        return;
    buffer_add_text(out, "The journal is light, so it doesn't know which of its ");
    phrase_add_count(out, launches->untracked, "launch", "launches");
    buffer_add_text(out, findings->live && !ring_was_stopped(found)
                             ? " have finished. If the process has hung, `devlog inspect` says where.\n"
                             : " had finished.\n");
    if (launches->newest.number == 0)
        return;
    buffer_add_text(out, "  The newest is ");
    phrase_add_launch(out, &launches->newest);
    origin_add_caller(out, found->ring, &launches->newest);
    buffer_add_char(out, '\n');
}

/* Such launches mostly come from one line in a loop, and then that line says more than a list would. */
static void add_lookalikes(struct buffer *out, const struct ring_findings *found, size_t most) {
    const struct found_launches *launches = &found->launches;
    const struct launch *newest = &launches->suspects[launches->suspect_count - 1];
    buffer_printf(out, "Died in one of %zu launches %s, which a light journal can't tell apart\n",
                  launches->suspect_count + launches->unlisted,
                  found->inspection.fault.grid != 0 ? "with the same kernel, shape and arguments" : "of that kernel");
    bool has_one_caller = true;
    for (const struct launch *other = launches->suspects; other < newest; ++other)
        has_one_caller &= origin_has_same_stack(found->ring, other, newest);
    if (!has_one_caller) {
        section_add_suspects(out, found, most);
        return;
    }
    buffer_add_text(out, "  The newest is ");
    phrase_add_launch(out, newest);
    buffer_add_char(out, '\n');
    origin_add_text(out, found->ring, newest, most);
}

static void add_no_suspect(struct buffer *out, const struct findings *findings, const struct ring_findings *found) {
    const struct found_launches *launches = &found->launches;
    const bool cut_short = ring_is_dead(found) || STATE_LOAD(found->ring->header->state.ending) == RING_UNSETTLED;
    if (launches->launched == 0) {
        if (cut_short || findings->outcome == OUTCOME_KILLED || findings->live)
            buffer_add_text(out, "No launch was journalled: to name it, use DEVLOG_LAUNCH or devlog run.\n");
    } else if (found->ring->header->state.overran != 0) {
        buffer_add_text(out,
                        "The launch is unknown, since core dumps are on and let the launches behind a fault finish.\n");
    } else if (launches->is_light) {
        add_light(out, findings, found);
    } else if (ring_fault(found) != NULL && !ring_fault(found)->has_warp && ring_fault(found)->access != ACCESS_NONE) {
        buffer_add_text(out, "The launch is unknown, since it may have finished before its store faulted.\n");
    } else if (cut_short && launches->untracked == 0) {
        buffer_printf(out, "Every journalled launch had finished, so %s unjournalled work.\n",
                      ring_is_dead(found) ? "the fault was in" : "what was running was");
    } else if (launches->finished > 0) {
        phrase_add_count(out, launches->finished, "launch", "launches");
        buffer_add_text(out, " finished.\n");
    }
}

void section_add_launches(struct buffer *out, const struct findings *findings, const struct ring_findings *found,
                          size_t most) {
    const struct found_launches *launches = &found->launches;
    const struct inspected_grid *faulted = inspection_grid(&found->inspection, found->inspection.fault.grid);
    if (launches->suspect_count == 0 && faulted != NULL) {
        const struct launch launch = launch_of_grid(faulted);
        buffer_add_text(out, "Died in ");
        phrase_add_kernel_and_shape(out, &launch);
        buffer_add_text(out, ", which matches no unfinished launch in the journal\n");
    } else if (launches->suspect_count == 0 && found->inspection.position_count > 0) {
        buffer_add_text(out, launches->is_light
                                 ? "The journal is light, and can't tell which launches the kernels below are.\n"
                                 : "The kernels below match no unfinished launch in the journal.\n");
    } else if (launches->suspect_count == 0) {
        add_no_suspect(out, findings, found);
    } else if (launches->suspect_count == 1) {
        add_one_suspect(out, findings, found, most);
    } else if (launches->is_light && !launches->named) {
        add_lookalikes(out, found, most);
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
    if (launches->untracked > 0 && !launches->is_light &&
        (ring_is_dead(found) || STATE_LOAD(found->ring->header->state.ending) != RING_SETTLED)) {
        buffer_add_text(out, "  Too many streams were busy to follow ");
        phrase_add_count(out, launches->untracked, "other launch", "other launches");
        buffer_add_text(out, ", which may not have finished.\n");
    }
}
