/* Finds which of a journal's launches each grid of a core dump is. */
#include "inspect/match.h"

#include "ring/journal.h"
#include "ring/journal_origins.h"

#include <stdlib.h>

#define MOST_RUNNING 4096U
#define COMPARED_NAME_BYTES 512U /* The journal and the inspection cut long names at different lengths. */

/* The launches that something fits. */
struct tally {
    uint64_t launch;
    uint32_t node;
    bool several;
};

struct search {
    const struct ring *ring;
    const struct inspected_grid *grid;
    bool finished_too;
    struct tally fitting;
    struct tally opaque;                                   /* Graphs with kernels that devlog doesn't know. */
    void (*each)(const struct launch *launch, void *user); /* It is told of each that fits, and may be NULL. */
    void *user;
};

static void count(struct tally *tally, const struct launch *launch) {
    tally->several |= tally->launch != 0 && tally->launch != launch->number;
    tally->node = tally->launch == 0 ? launch->node : 0;
    tally->launch = launch->number;
}

static bool fits(const struct search *search, const struct launch *launch) {
    const struct inspected_grid *grid = search->grid;
    return memcmp(launch->grid, grid->grid, sizeof grid->grid) == 0 &&
           memcmp(launch->block, grid->block, sizeof grid->block) == 0 &&
           (grid->kernel[0] == '\0' || strncmp(launch->name, grid->kernel, COMPARED_NAME_BYTES) == 0) &&
           (launch->is_graph || launch->grid_id == 0 || launch->grid_id == (uint32_t)grid->id) &&
           (grid->argument_bytes == 0 ||
            origin_has_arguments(search->ring, launch, grid->arguments, grid->argument_bytes) != ORIGIN_DIFFERS);
}

static void count_fitting(struct search *search, const struct launch *launch) {
    count(&search->fitting, launch);
    if (search->each != NULL)
        search->each(launch, search->user);
}

/* A graph that is running as a whole has had no marker to say where it is, so any of its kernels may be the one. */
static void consider(const struct launch *launch, struct search *search) {
    const bool is_whole_graph = launch->is_graph && launch->node == 0;
    const bool is_child_graph = launch->is_graph && launch->node != 0 && launch->grid[0] == 0;
    struct launch node;
    for (uint32_t number = 1; is_whole_graph && journal_get_node(search->ring, launch, number, &node); ++number) {
        if (fits(search, &node))
            count_fitting(search, &node);
    }
    if (is_whole_graph || is_child_graph)
        count(&search->opaque, launch);
    else if (fits(search, launch))
        count_fitting(search, launch);
}

static void consider_unfollowed(const struct launch *launch, void *user) {
    struct search *search = user;
    if (launch->state == LAUNCH_UNTRACKED ||
        (search->finished_too && (launch->state == LAUNCH_FINISHED || launch->state == LAUNCH_QUEUED)))
        consider(launch, search);
}

void inspection_match(struct inspection *inspection, const struct ring *ring, bool finished_too) {
    struct launch *running = calloc(MOST_RUNNING, sizeof *running);
    const size_t running_count = running != NULL ? journal_running(ring, running, MOST_RUNNING) : SIZE_MAX;
    for (size_t i = 0; running_count <= MOST_RUNNING && i < inspection->grid_count; ++i) {
        struct inspected_grid *grid = &inspection->grids[i];
        struct search search = {.ring = ring, .grid = grid, .finished_too = finished_too};
        for (size_t j = 0; j < running_count; ++j)
            consider(&running[j], &search);
        journal_visit(ring, consider_unfollowed, &search);
        const struct tally *found = search.fitting.launch != 0 ? &search.fitting : &search.opaque;
        grid->launch = found->several ? 0 : found->launch;
        grid->node = found->several ? 0 : found->node;
    }
    free(running);
}

void inspection_visit_candidates(const struct inspected_grid *grid, const struct ring *ring,
                                 void (*each)(const struct launch *launch, void *user), void *user) {
    journal_visit(ring, consider_unfollowed, &(struct search){.ring = ring, .grid = grid, .each = each, .user = user});
}
