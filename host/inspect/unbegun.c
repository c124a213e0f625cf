/* Counts the blocks that never began.
 *
 * A dump lists only the resident blocks, and a missing one may just as well have finished. But blocks begin in order,
 * and one that finishes makes room for the next. So if the GPU has no room, none after the last resident one began. */
#include "inspect/steps.h"

#define REGISTERS_PER_QUARTER 16384U /* A multiprocessor has four quarters, and a warp lives in one. */

struct room {
    uint64_t blocks;
    uint64_t warps;
    uint64_t registers;
    uint64_t shared_bytes;
};

/* Erring high here only loses the count. */
static struct room capacity_of(const struct dump_device *device) {
    struct room room = {32, device->warps_per_multiprocessor, 4 * (uint64_t)REGISTERS_PER_QUARTER, 228U << 10};
    if (device->sm == 80 || device->sm == 87)
        room.shared_bytes = 164U << 10;
    if (device->sm == 86 || device->sm == 89 || device->sm / 10 == 12)
        room.shared_bytes = 100U << 10;
    if (device->sm == 86 || device->sm == 87 || device->sm == 89)
        room.blocks = device->sm == 89 ? 24 : 16;
    return room;
}

/* Registers are given out eight to a thread at a time. */
static uint64_t registers_of(const struct dump_warp *warp) {
    return ((uint64_t)warp->registers + 7) / 8 * 8 * WARP_LANES;
}

static uint64_t blocks_that_fit(const struct room *capacity, const struct room *used, const struct room *block) {
    const uint64_t sizes[4][3] = {{capacity->blocks, used->blocks, 1},
                                  {capacity->warps, used->warps, block->warps},
                                  {capacity->registers, used->registers, block->registers},
                                  {capacity->shared_bytes, used->shared_bytes, block->shared_bytes}};
    uint64_t least = UINT32_MAX;
    for (size_t i = 0; i < 4; i++) {
        const uint64_t left = sizes[i][0] > sizes[i][1] ? sizes[i][0] - sizes[i][1] : 0;
        if (sizes[i][2] != 0 && left / sizes[i][2] < least)
            least = left / sizes[i][2];
    }
    return least;
}

static bool has_room(const struct core_dump *dump, const struct dump_warp *sample) {
    const struct dump_grid *grid = core_dump_grid(dump, sample);
    const struct dump_warp *warps = ITEMS(const struct dump_warp, dump->warps);
    const uint64_t block_warps = ((uint64_t)grid->block[0] * grid->block[1] * grid->block[2] + 31) / WARP_LANES;
    const struct room block = {1, block_warps, block_warps * registers_of(sample), sample->shared_bytes};
    struct room capacity = capacity_of(&grid->device);
    if (registers_of(sample) != 0)
        capacity.registers = REGISTERS_PER_QUARTER / registers_of(sample) * registers_of(sample) * 4;

    uint64_t idle = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct dump_multiprocessor, dump->multiprocessors); i++)
        idle +=
            ITEMS(const struct dump_multiprocessor, dump->multiprocessors)[i].device.ordinal == grid->device.ordinal;
    uint64_t fit = 0;
    for (size_t first = 0, end = 0; first < ITEM_COUNT(struct dump_warp, dump->warps); first = end) {
        struct room used = {0};
        for (; end < ITEM_COUNT(struct dump_warp, dump->warps) &&
               warps[end].multiprocessor == warps[first].multiprocessor;
             end++) {
            used.blocks += warps[end].first_in_block;
            used.warps++;
            used.registers += registers_of(&warps[end]);
            used.shared_bytes += warps[end].first_in_block ? warps[end].shared_bytes : 0;
        }
        if (core_dump_grid(dump, &warps[first])->device.ordinal == grid->device.ordinal) {
            fit += blocks_that_fit(&capacity, &used, &block);
            idle--;
        }
    }
    return fit + idle * blocks_that_fit(&capacity, &(struct room){0}, &block) >= grid->cluster_blocks;
}

uint64_t count_unbegun_blocks(const struct core_dump *dump, uint32_t index) {
    const struct dump_grid *grid = &ITEMS(const struct dump_grid, dump->grids)[index];
    const uint64_t blocks = (uint64_t)grid->grid[0] * grid->grid[1] * grid->grid[2];
    const struct dump_warp *sample = NULL;
    uint64_t begun = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, dump->warps); i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, dump->warps)[i];
        const uint64_t place =
            ((uint64_t)warp->block[2] * grid->grid[1] + warp->block[1]) * grid->grid[0] + warp->block[0];
        if (warp->grid == index && place >= begun) {
            sample = warp;
            begun = place + 1;
        }
    }
    if (sample == NULL)
        return grid->pending ? blocks : 0;
    /* Another grid that has begun since may have taken the room that this one's finished blocks left. */
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, dump->warps); i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, dump->warps)[i];
        if (warp->grid != index && core_dump_grid(dump, warp)->device.ordinal == grid->device.ordinal)
            return 0;
    }
    const bool known = instruction_set_is_known(grid->device.sm) && grid->device.warps_per_multiprocessor != 0;
    return known && begun < blocks && !has_room(dump, sample) ? blocks - begun : 0;
}
