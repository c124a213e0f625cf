/* Finds which of a journal's launches each grid of a core dump is. */
#include "inspect/match.h"

#include "ring/journal.h"
#include "ring/journal_origins.h"

#include <stdlib.h>

#define MOST_RUNNING 4096U
#define KEPT_GRAPHS 127U
#define KEPT_NODES 8U
#define COMPARED_NAME_BYTES 512U /* The journal and the inspection cut long names at different lengths. */

/* The launches that something fits. */
struct tally {
    uint64_t launch;
    uint32_t node;
    bool several;
    uint32_t grid[3]; /* These two are zeros unless one launch or node fits. */
    uint32_t block[3];
};

/* The nodes of one graph that fit. A light journal has thousands of its launches, and it is searched only once. */
struct searched_graph {
    uint64_t position;
    uint32_t count;
    uint32_t nodes[KEPT_NODES];
};

struct search {
    const struct ring *ring;
    const struct inspected_grid *grid;
    bool finished_too;
    bool by_name; /* The grid had ended before the dump, so only its kernel is known. */
    struct tally fitting;
    struct tally opaque;                                   /* Graphs with kernels that devlog doesn't know. */
    void (*each)(const struct launch *launch, void *user); /* It is told of each that fits, and may be NULL. */
    void *user;
    struct searched_graph graphs[KEPT_GRAPHS];
};

static void count(struct tally *tally, const struct launch *launch) {
    tally->several |= tally->launch != 0 && tally->launch != launch->number;
    tally->node = tally->launch == 0 ? launch->node : 0;
    for (unsigned axis = 0; axis < 3; ++axis) {
        tally->grid[axis] = tally->launch == 0 ? launch->grid[axis] : 0;
        tally->block[axis] = tally->launch == 0 ? launch->block[axis] : 0;
    }
    tally->launch = launch->number;
}

static bool fits(const struct search *search, const struct launch *launch) {
    const struct inspected_grid *grid = search->grid;
    if (search->by_name)
        return strncmp(launch->name, grid->kernel, COMPARED_NAME_BYTES) == 0;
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

static void consider_nodes(const struct launch *launch, struct search *search) {
    struct searched_graph *graph = &search->graphs[launch->position % KEPT_GRAPHS];
    struct launch node;
    if (graph->position == launch->position && graph->count <= KEPT_NODES) {
        for (uint32_t i = 0; i < graph->count && journal_get_node(search->ring, launch, graph->nodes[i], &node); ++i)
            count_fitting(search, &node);
        return;
    }
    *graph = (struct searched_graph){.position = launch->position};
    for (uint32_t number = 1; journal_get_node(search->ring, launch, number, &node); ++number) {
        if (!fits(search, &node))
            continue;
        count_fitting(search, &node);
        if (graph->count < KEPT_NODES)
            graph->nodes[graph->count] = number;
        ++graph->count;
    }
}

/* A graph that is running as a whole has had no marker to say where it is, so any of its kernels may be the one.
 * The same goes for a graph whose markers have run on behind a grid that ended. */
static void consider(const struct launch *launch, struct search *search) {
    const bool is_whole_graph = launch->is_graph && !launch->captured && (launch->node == 0 || search->by_name);
    const bool is_child_graph = launch->is_graph && launch->node != 0 && launch->grid[0] == 0;
    if (is_whole_graph)
        consider_nodes(launch, search);
    if (is_whole_graph || is_child_graph || (launch->is_graph && launch->node == 0))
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

static void search_launches(struct search *search, const struct launch *running, size_t running_count) {
    for (size_t i = 0; i < running_count; ++i) {
        const bool repeats_graph = search->by_name && i > 0 && running[i].number == running[i - 1].number;
        if (!repeats_graph)
            consider(&running[i], search);
    }
    journal_visit(search->ring, consider_unfollowed, search);
}

/* A warp's last store can fault after its whole grid has ended. The dump then has the instruction but no grid. If that
 * is in the kernel of just one launch, the fault gets a grid that stands for the launch. */
static void add_ended_grid(struct inspection *inspection, const struct ring *ring, bool finished_too,
                           const struct launch *running, size_t running_count) {
    const struct inspected_place *place = &inspection->fault.place;
    struct inspected_grid grid = {.kernel = place->frames[place->frame_count - 1].function, .symbol = ""};
    struct search search = {.ring = ring, .grid = &grid, .finished_too = finished_too, .by_name = true};
    search_launches(&search, running, running_count);
    /* The journal may have heard of the grid's end before the GPU stopped. */
    search.finished_too = true;
    if (search.fitting.launch == 0)
        search_launches(&search, running, 0);
    struct inspected_grid *grids = inspection_allocate(inspection, (inspection->grid_count + 1) * sizeof grid);
    if (grids == NULL || grid.kernel[0] == '\0' || search.fitting.launch == 0 || search.fitting.several)
        return;
    grid.launch = search.fitting.launch;
    grid.node = search.fitting.node;
    memcpy(grid.grid, search.fitting.grid, sizeof grid.grid);
    memcpy(grid.block, search.fitting.block, sizeof grid.block);
    for (size_t i = 0; i < inspection->grid_count; ++i)
        grids[i] = inspection->grids[i];
    grids[inspection->grid_count++] = grid;
    inspection->grids = grids;
    inspection->fault.grid = (uint32_t)inspection->grid_count;
}

void inspection_match(struct inspection *inspection, const struct ring *ring, bool finished_too) {
    struct launch *running = calloc(MOST_RUNNING, sizeof *running);
    const size_t running_count = running != NULL ? journal_running(ring, running, MOST_RUNNING) : SIZE_MAX;
    for (size_t i = 0; running_count <= MOST_RUNNING && i < inspection->grid_count; ++i) {
        struct inspected_grid *grid = &inspection->grids[i];
        struct search search = {.ring = ring, .grid = grid, .finished_too = finished_too};
        search_launches(&search, running, running_count);
        const struct tally *found = search.fitting.launch != 0 ? &search.fitting : &search.opaque;
        grid->launch = found->several ? 0 : found->launch;
        grid->node = found->several ? 0 : found->node;
    }
    if (running_count <= MOST_RUNNING && inspection->fault.grid == 0 && inspection->fault.place.frame_count > 0)
        add_ended_grid(inspection, ring, finished_too, running, running_count);
    free(running);
}

void inspection_visit_candidates(const struct inspection *inspection, const struct ring *ring,
                                 void (*each)(const struct launch *launch, void *user), void *user) {
    const struct inspected_place *place = &inspection->fault.place;
    const struct inspected_grid *grid = inspection_grid(inspection, inspection->fault.grid);
    const struct inspected_grid ended = {
        .kernel = place->frame_count > 0 ? place->frames[place->frame_count - 1].function : ""};
    if (grid != NULL || ended.kernel[0] != '\0')
        journal_visit(
            ring, consider_unfollowed,
            &(struct search){ring, grid != NULL ? grid : &ended, .by_name = grid == NULL, .each = each, .user = user});
}
