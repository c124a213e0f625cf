/* Reads what inspection left in a ring, and lets it overrule the journal on which launches were running. */
#include "report/findings.h"

#include "inspect/match.h"
#include "report/errors.h"

#define MOST_CANDIDATES 16U
#define COMPARED_NAME_BYTES 64U /* The journal and the inspection cut long names at different lengths. */

static void read_result(struct ring_findings *found) {
    const struct ring_state *state = &found->ring->header->state;
    const void *blob = ring_heap_object(found->ring, state->inspection, state->inspection_bytes);
    struct problem problem;
    found->inspected = state->inspection != 0 && blob != NULL &&
                       inspection_decode(blob, state->inspection_bytes, &found->inspection, &problem);
    if (!found->inspected)
        found->not_inspected = "its stored result is damaged or missing";
}

void inspection_gather(struct ring_findings *found, bool live) {
    const struct ring_state *state = &found->ring->header->state;
    const uint32_t stage = state->inspection_stage;
    const char *problem = state->inspection_problem != 0 ? ring_heap_text(found->ring, state->inspection_problem) : "";
    if (stage == RING_INSPECTED_FAULT || stage == RING_INSPECTED_HANG)
        read_result(found);
    if (stage == RING_INSPECTING_FAULT || stage == RING_INSPECTING_HANG)
        found->not_inspected = live ? "the driver is still writing its core dump"
                                    : "the process ended while the driver was writing its core dump";
    if (!found->inspected && problem[0] != '\0')
        found->not_inspected = problem;

    found->faulted = stage == RING_INSPECTING_FAULT || stage == RING_INSPECTED_FAULT || ring_fault(found) != NULL;
    found->hung = stage == RING_INSPECTED_HANG && !found->faulted;
    /* Inspecting a hang destroys the context, and the error that the program then gets is not a fault. */
    if (found->hung || (stage == RING_INSPECTING_HANG && found->error == ERROR_LAUNCH_FAILED))
        found->error = 0;
}

static void take_shape(struct launch *launch, const struct inspected_grid *grid) {
    launch->name = grid->kernel;
    memcpy(launch->grid, grid->grid, sizeof launch->grid);
    memcpy(launch->block, grid->block, sizeof launch->block);
}

struct launch launch_of_grid(const struct inspected_grid *grid) {
    struct launch launch = {.state = LAUNCH_RUNNING, .reason = ""};
    take_shape(&launch, grid);
    return launch;
}

static bool could_be(const struct launch *launch, const struct inspected_grid *grid) {
    return launch->name[0] == '\0' || (memcmp(launch->grid, grid->grid, sizeof grid->grid) == 0 &&
                                       memcmp(launch->block, grid->block, sizeof grid->block) == 0 &&
                                       (grid->kernel[0] == '\0' || strncmp(launch->name, "_INTERNAL_", 10) == 0 ||
                                        strncmp(launch->name, grid->kernel, COMPARED_NAME_BYTES) == 0));
}

/* Returns the launch that inspection gave a grid. Work behind a fault can run, so the journal may show it as finished,
 * or may show another node of its graph. */
static struct launch named_launch(const struct ring_findings *found, const struct inspected_grid *grid) {
    const struct found_launches *launches = &found->launches;
    for (const struct launch *suspect = launches->suspects; suspect < launches->suspects + launches->suspect_count;
         ++suspect)
        if (suspect->number == grid->launch && suspect->node == grid->node && suspect->name[0] != '\0' &&
            (!suspect->is_graph || could_be(suspect, grid)))
            return *suspect;
    struct launch launch;
    if (!journal_get(found->ring, grid->launch, &launch)) {
        launch = launch_of_grid(grid);
        launch.number = grid->launch;
    }
    launch.captured |= launch.state == LAUNCH_CAPTURED;
    if (launch.is_graph && !launch.captured) {
        journal_get_node(found->ring, &launch, grid->node, &launch);
        launch.node = grid->node;
        take_shape(&launch, grid);
    }
    return launch;
}

/* A launch that the journal took to be queued or finished no longer counts as that. */
static void claim(struct found_launches *launches, struct launch *launch) {
    if (launch->state == LAUNCH_FINISHED && launches->finished > 0)
        --launches->finished;
    if (launch->state == LAUNCH_QUEUED && launches->queued > 0)
        --launches->queued;
    if (launch->number >= launches->first_queued.number)
        launches->first_queued.number = 0;
    launch->state = LAUNCH_RUNNING;
    launch->may_have_finished = false;
}

static void set_suspects(struct ring_findings *found, const struct launch *named, size_t count) {
    struct found_launches *launches = &found->launches;
    launches->cleared =
        launches->suspect_count + launches->unlisted > count ? launches->suspect_count + launches->unlisted - count : 0;
    memcpy(launches->suspects, named, count * sizeof *named);
    launches->suspect_count = count;
    launches->unlisted = 0;
    for (size_t i = 0; i < count; ++i)
        claim(launches, &launches->suspects[i]);
    launches->named = true;
    launches->begun = launches->unfinished = count == 1;
    if (count != 1 || named->previous == 0 || !journal_get(found->ring, named->previous, &launches->previous) ||
        launches->previous.state != LAUNCH_FINISHED)
        launches->previous.number = 0;
}

/* With no launch named, the fault is still not in a launch of another kernel or shape. */
static void rule_out_others(struct found_launches *launches, const struct inspected_grid *grid) {
    size_t kept = 0;
    for (size_t i = 0; i < launches->suspect_count; ++i)
        if (could_be(&launches->suspects[i], grid))
            launches->suspects[kept++] = launches->suspects[i];
    if (kept != launches->suspect_count)
        launches->previous.number = 0;
    launches->cleared += launches->suspect_count - kept;
    launches->suspect_count = kept;
}

/* Keeps the newest candidates, in their order. */
static void add_candidate(const struct launch *launch, void *user) {
    struct found_launches *launches = user;
    if (launches->suspect_count == MOST_CANDIDATES) {
        memmove(launches->suspects, launches->suspects + 1, --launches->suspect_count * sizeof *launch);
        ++launches->unlisted;
    }
    launches->suspects[launches->suspect_count++] = *launch;
}

void inspection_name_launches(struct ring_findings *found) {
    enum { MOST_NAMED = 32 };
    const struct inspection *inspection = &found->inspection;
    const struct inspected_grid *faulted =
        ring_fault(found) != NULL ? inspection_grid(inspection, inspection->fault.grid) : NULL;
    struct launch named[MOST_NAMED];
    if (faulted != NULL && faulted->launch != 0) {
        named[0] = named_launch(found, faulted);
        set_suspects(found, named, 1);
    } else if (ring_fault(found) != NULL && found->launches.is_light && found->launches.suspect_count == 0) {
        inspection_visit_candidates(inspection, found->ring, add_candidate, &found->launches);
    } else if (faulted != NULL) {
        rule_out_others(&found->launches, faulted);
    }
    if (!found->hung)
        return;
    size_t count = 0;
    for (const struct inspected_grid *grid = inspection->grids; grid < inspection->grids + inspection->grid_count;
         ++grid) {
        if (grid->resident_blocks == 0)
            continue;
        if (grid->launch == 0 || count == MOST_NAMED)
            return;
        named[count++] = named_launch(found, grid);
    }
    if (count > 0)
        set_suspects(found, named, count);
}
