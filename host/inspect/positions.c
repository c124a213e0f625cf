/* Works out where warps are: all those of a hung GPU, grouped by line, or those of a block that has trapped. */
#include "inspect/steps.h"

#include "base/hash.h"
#include "inspect/places.h"
#include "inspect/waits.h"

#include <stdlib.h>

#define MAX_POSITIONS 128U
#define MAX_LISTED_BLOCKS 1024U
#define MAX_KEYED_CALLS 16U

struct seen {
    const struct dump_warp *warp;
    uint64_t address;
    uint64_t key; /* At first it stands for the address and the calls, and later for their lines. */
    uint32_t lane;
    uint32_t threads;
    struct wait wait;
    bool at_barrier;
    bool in_loop;
};

/* A run of sorted `seen`. */
struct group {
    const struct seen *first;
    uint32_t warps;
};

/* Of a divergent warp's lanes, those that hold it back are not waiting to converge, and are the furthest behind. */
static uint32_t slowest_lane(struct program *program, const struct dump_warp *warp, const struct dump_lane *lanes) {
    const uint32_t sm = core_dump_grid(program->dump, warp)->device.sm;
    uint32_t best = (uint32_t)__builtin_ctz(warp->live_lanes);
    for (uint32_t lane = best + 1; lane < WARP_LANES; lane++) {
        if (!has_lane(warp->live_lanes, lane) || lanes[lane].pc == lanes[best].pc ||
            lanes[lane].pc == lanes[lane - 1].pc)
            continue;
        const bool waits = waits_to_converge(program, sm, lanes[lane].pc);
        if (waits != waits_to_converge(program, sm, lanes[best].pc))
            best = waits ? best : lane;
        else if (lanes[lane].call_depth != lanes[best].call_depth)
            best = lanes[lane].call_depth > lanes[best].call_depth ? lane : best;
        else if (lanes[lane].pc < lanes[best].pc)
            best = lane;
    }
    return best;
}

static struct seen see(struct program *program, const struct dump_warp *warp) {
    struct dump_lane lanes[WARP_LANES];
    core_dump_lanes(program->dump, warp, lanes);
    struct seen seen = {.warp = warp, .lane = slowest_lane(program, warp, lanes)};
    seen.address = lanes[seen.lane].pc;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        seen.threads += has_lane(warp->live_lanes, lane) && lanes[lane].pc == seen.address;
    for (uint32_t level = 0; level < lanes[seen.lane].call_depth && level < MAX_KEYED_CALLS; level++) {
        const uint64_t call = dump_lane_return(&lanes[seen.lane], level);
        seen.key = hash_text(seen.key, (const char *)&call, sizeof call);
    }
    return seen;
}

/* A barrier may be followed at once by a loop. It holds a warp there only while another is still on its way. */
static bool is_held(const struct seen *own, const struct seen *block, size_t count) {
    bool other_behind = false;
    for (size_t i = 0; i < count; i++)
        other_behind |= block[i].address < own->wait.barrier;
    return own->wait.barrier != 0 && (own->wait.poll == 0 || other_behind);
}

/* Moves each warp's address to the instruction that says most about why it is there. */
static void find_waits(struct program *program, struct seen *seen, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (end = first + 1; end < count && !seen[end].warp->first_in_block;)
            end++;
        const uint32_t sm = core_dump_grid(program->dump, seen[first].warp)->device.sm;
        for (size_t i = first; i < end; i++) {
            const bool same = i > 0 && seen[i].address == seen[i - 1].address;
            seen[i].wait = same ? seen[i - 1].wait : wait_at(program, sm, seen[i].address);
            seen[i].at_barrier = is_held(&seen[i], &seen[first], end - first);
            seen[i].in_loop = !seen[i].at_barrier && seen[i].wait.poll != 0;
        }
    }
    for (struct seen *own = seen; own < seen + count; own++)
        own->address = own->at_barrier ? own->wait.barrier : own->in_loop ? own->wait.poll : own->address;
}

static void locate(struct place *place, struct program *program, const struct seen *seen) {
    struct dump_lane lanes[WARP_LANES];
    core_dump_lanes(program->dump, seen->warp, lanes);
    (void)place_find(place, program, core_dump_grid(program->dump, seen->warp)->device.sm, seen->address,
                     &lanes[seen->lane]);
}

static int by_key(const struct seen *a, const struct seen *b) {
    if (a->warp->grid != b->warp->grid)
        return ORDER(a->warp->grid, b->warp->grid);
    return a->at_barrier != b->at_barrier ? ORDER(a->at_barrier, b->at_barrier) : ORDER(a->key, b->key);
}

static int by_address(const void *left, const void *right) {
    const struct seen *a = left;
    const struct seen *b = right;
    return a->address != b->address ? ORDER(a->address, b->address) : by_key(a, b);
}

static int by_block(const struct seen *a, const struct seen *b) {
    for (int axis = 2; axis >= 0; axis--)
        if (a->warp->block[axis] != b->warp->block[axis])
            return ORDER(a->warp->block[axis], b->warp->block[axis]);
    return 0;
}

static int by_key_and_block(const void *left, const void *right) {
    const struct seen *a = left;
    const struct seen *b = right;
    if (by_key(a, b) != 0)
        return by_key(a, b);
    return by_block(a, b) != 0 ? by_block(a, b) : ORDER(a->warp->index, b->warp->index);
}

/* The few that differ from the rest are the likeliest to matter. */
static int by_size(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    if (a->warps != b->warps)
        return ORDER(a->warps, b->warps);
    if (a->first->at_barrier != b->first->at_barrier)
        return ORDER(a->first->at_barrier, b->first->at_barrier);
    return by_address(a->first, b->first);
}

/* Each distinct address is looked up once. */
static void key_by_line(struct program *program, struct seen *seen, size_t count) {
    qsort(seen, count, sizeof *seen, by_address);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_address(&seen[first], &seen[end]) == 0)
            end++;
        struct place place = {0};
        if (program_spend(program, 20000))
            locate(&place, program, &seen[first]);
        const uint64_t key = place.count > 0 ? place_key(&place) : seen[first].address;
        for (size_t i = first; i < end; i++)
            seen[i].key = key;
    }
    qsort(seen, count, sizeof *seen, by_key_and_block);
}

static void keep_group(struct inspected_position *position, const struct group *group, struct program *program,
                       struct inspection *inspection) {
    const size_t room = group->warps < MAX_LISTED_BLOCKS ? group->warps : MAX_LISTED_BLOCKS;
    struct place place;
    *position = (struct inspected_position){.grid = group->first->warp->grid + 1,
                                            .at_barrier = group->first->at_barrier,
                                            .in_loop = true,
                                            .warps = group->warps,
                                            .blocks = inspection_allocate(inspection, room * sizeof *position->blocks)};
    locate(&place, program, group->first);
    place_keep(&position->place, &place, program, inspection);
    for (const struct seen *seen = group->first; seen < group->first + group->warps; seen++) {
        position->threads += seen->threads;
        position->in_loop &= seen->in_loop;
        position->warp_indices |= 1U << seen->warp->index % 32;
        if (seen != group->first && by_block(seen - 1, seen) == 0)
            continue;
        position->blocks_in_all++;
        if (position->blocks != NULL && position->block_count < room)
            memcpy(position->blocks[position->block_count++].index, seen->warp->block, sizeof seen->warp->block);
    }
}

bool find_positions(struct inspection *inspection, struct program *program) {
    const size_t count = ITEM_COUNT(struct dump_warp, program->dump->warps);
    struct seen *seen = calloc(count + 1, sizeof *seen);
    struct group *groups = calloc(count + 1, sizeof *groups);
    inspection->positions = inspection_allocate(inspection, MAX_POSITIONS * sizeof *inspection->positions);
    const bool allocated = seen != NULL && groups != NULL && inspection->positions != NULL;
    if (allocated) {
        for (size_t i = 0; i < count; i++)
            seen[i] = see(program, &ITEMS(const struct dump_warp, program->dump->warps)[i]);
        find_waits(program, seen, count);
        key_by_line(program, seen, count);
        size_t group_count = 0;
        for (size_t i = 0; i < count; i++) {
            if (i == 0 || by_key(&seen[i - 1], &seen[i]) != 0)
                groups[group_count++].first = &seen[i];
            groups[group_count - 1].warps++;
        }
        qsort(groups, group_count, sizeof *groups, by_size);
        for (size_t i = 0; i < group_count; i++)
            if (i < MAX_POSITIONS)
                keep_group(&inspection->positions[inspection->position_count++], &groups[i], program, inspection);
            else
                inspection->unlisted_warps += groups[i].warps;
    }
    free(seen);
    free(groups);
    return allocated;
}

/* A trap often ends a wait that has lasted too long. The other warps were stopped wherever they happened to be, and one
 * that has just passed a barrier looks like one that is held. So they count as held only if all are at one address,
 * where nothing else would keep them. */
void find_held_warps(struct inspection *inspection, struct program *program) {
    struct inspected_fault *fault = &inspection->fault;
    if ((fault->kind != FAULT_TRAP && fault->kind != FAULT_ASSERT) || !fault->has_warp || fault->other_warps != 0)
        return;
    struct seen first = {0};
    uint32_t held = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, program->dump->warps); i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, program->dump->warps)[i];
        if (warp->grid + 1 != fault->grid || warp->index == fault->warp ||
            memcmp(warp->block, fault->block, sizeof warp->block) != 0)
            continue;
        const struct seen seen = see(program, warp);
        first = held == 0 ? seen : first;
        if (seen.address != first.address)
            return;
        held |= 1U << warp->index % 32;
    }
    if (held == 0)
        return;
    const struct wait wait = wait_at(program, core_dump_grid(program->dump, first.warp)->device.sm, first.address);
    if (wait.barrier == 0 || wait.poll != 0 || wait.awaits_result)
        return;
    struct place place;
    first.address = wait.barrier;
    locate(&place, program, &first);
    place_keep(&fault->barrier, &place, program, inspection);
    fault->held_warps = held;
}
