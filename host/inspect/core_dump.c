/* Walks the tree of tables in a GPU core dump. Rows are read by offset, since newer drivers make them longer. */
#include "inspect/core_dump.h"

#include <elf.h>
#include <stdlib.h>

/* A full H100 takes 850,000 sections and 8,448 warps. These limits bound the time and memory that any file can cost. */
#define MAX_SECTIONS (5U << 19)
#define MAX_WARPS 32768U
#define MAX_ROWS 4096U
#define MAX_ITEMS 65536U

#define GRID_PENDING 1U

/* The types of sections, less SHT_LOUSER. */
enum table {
    TABLE_MANAGED_MEMORY = 1,
    TABLE_GLOBAL_MEMORY = 2,
    TABLE_REGISTERS = 5,
    TABLE_RELOCATED_IMAGE = 7,
    TABLE_CALLS = 8,
    TABLE_DEVICES = 9,
    TABLE_CONTEXTS = 10,
    TABLE_MULTIPROCESSORS = 11,
    TABLE_GRIDS = 12,
    TABLE_BLOCKS = 13,
    TABLE_WARPS = 14,
    TABLE_LANES = 15,
    TABLE_PREDICATES = 17,
    TABLE_ARGUMENTS = 18,
    TABLE_UNIFORM_REGISTERS = 19,
    TABLE_UNIFORM_PREDICATES = 20
};

/* What the walk knows of the device that it is in. */
struct walk {
    struct core_dump *dump;
    uint64_t context;
    struct dump_device device;
    struct elf_section contexts;
    size_t first_grid;
    bool too_large;
};

#define FOR_CHILDREN(child, dump, parent)                                                                              \
    for (uint32_t child = (dump)->first_child[parent]; (child) != 0; (child) = (dump)->next_sibling[child])

static bool is_table(const struct elf_section *section, enum table table) {
    return section->type == SHT_LOUSER + (uint32_t)table;
}

static void read_triple(uint32_t triple[3], struct bytes row, size_t offset) {
    for (size_t axis = 0; axis < 3; axis++)
        triple[axis] = bytes_u32(row, offset + 4 * axis);
}

static void add_item(struct walk *walk, struct buffer *list, const void *item, size_t bytes, size_t most) {
    if (list->size / bytes < most)
        buffer_add(list, item, bytes);
    else
        walk->too_large = true;
}

static void read_windows(const struct walk *walk, struct dump_grid *grid) {
    for (size_t i = 0; i < elf_row_count(&walk->contexts) && i < MAX_ROWS; i++) {
        const struct bytes row = elf_row(&walk->contexts, i);
        if (bytes_u64(row, 0) == grid->context) {
            grid->shared_window = bytes_u64(row, 8);
            grid->local_window = bytes_u64(row, 16);
        }
    }
}

static void read_grids(struct walk *walk, uint32_t index, const struct elf_section *table) {
    struct core_dump *dump = walk->dump;
    const size_t first = ITEM_COUNT(struct dump_grid, dump->grids);
    for (size_t i = 0; i < elf_row_count(table) && !walk->too_large; i++) {
        const struct bytes row = elf_row(table, i);
        const uint32_t cluster = bytes_u32(row, 104) * bytes_u32(row, 108) * bytes_u32(row, 112);
        struct dump_grid grid = {.device = walk->device,
                                 .id = bytes_u64(row, 0),
                                 .context = bytes_u64(row, 8),
                                 .entry = bytes_u64(row, 24),
                                 .arguments_offset = bytes_u64(row, 48),
                                 .pending = bytes_u32(row, 64) == GRID_PENDING,
                                 .cluster_blocks = cluster == 0 ? 1 : cluster};
        read_triple(grid.grid, row, 72);
        read_triple(grid.block, row, 84);
        read_windows(walk, &grid);
        add_item(walk, &dump->grids, &grid, sizeof grid, MAX_ROWS / 4);
    }
    FOR_CHILDREN(child, dump, index) {
        const struct elf_section section = elf_section(&dump->elf, child);
        if (is_table(&section, TABLE_ARGUMENTS) && first + section.info < ITEM_COUNT(struct dump_grid, dump->grids))
            ITEMS(struct dump_grid, dump->grids)[first + section.info].arguments = section.data;
    }
}

static void drop_other_contexts(struct walk *walk) {
    struct dump_grid *grids = ITEMS(struct dump_grid, walk->dump->grids);
    size_t kept = walk->first_grid;
    for (size_t i = kept; i < ITEM_COUNT(struct dump_grid, walk->dump->grids); i++)
        if (walk->context == 0 || grids[i].context == walk->context)
            grids[kept++] = grids[i];
    walk->dump->grids.size = kept * sizeof *grids;
}

static void read_lane_summary(const struct core_dump *dump, struct dump_warp *warp) {
    const struct elf_section table = elf_section(&dump->elf, warp->lane_table);
    const uint32_t *shape = core_dump_grid(dump, warp)->block;
    uint32_t listed = 0;
    for (size_t i = 0; i < elf_row_count(&table) && i < WARP_LANES; i++) {
        const struct bytes row = elf_row(&table, i);
        uint32_t thread[3];
        read_triple(thread, row, 20);
        listed |= 1U << bytes_u32(row, 16) % WARP_LANES;
        warp->index = ((thread[2] * shape[1] + thread[1]) * shape[0] + thread[0]) / WARP_LANES;
        if (warp->exception == EXCEPTION_NONE)
            warp->exception = bytes_u32(row, 32);
    }
    warp->live_lanes &= listed;
    warp->active_lanes &= warp->live_lanes;
}

/* `common` has what the block's warps share. */
static void read_warps(struct walk *walk, uint32_t index, const struct dump_warp *common) {
    struct core_dump *dump = walk->dump;
    const struct elf_section table = elf_section(&dump->elf, index);
    struct dump_warp warps[32]; /* A block has at most 1,024 threads. */
    const size_t count = elf_row_count(&table) < 32 ? elf_row_count(&table) : 32;
    for (size_t i = 0; i < count; i++)
        warps[i] = *common;
    FOR_CHILDREN(child, dump, index) {
        const struct elf_section section = elf_section(&dump->elf, child);
        if (section.info >= count)
            continue;
        if (is_table(&section, TABLE_LANES))
            warps[section.info].lane_table = child;
        if (is_table(&section, TABLE_UNIFORM_REGISTERS))
            warps[section.info].uniform_registers = section.data;
        if (is_table(&section, TABLE_UNIFORM_PREDICATES))
            warps[section.info].uniform_predicates = section.data;
    }
    bool first = true;
    for (size_t i = 0; i < count; i++) {
        const struct bytes row = elf_row(&table, i);
        struct dump_warp *warp = &warps[i];
        warp->error_pc = bytes_u32(row, 24) != 0 ? bytes_u64(row, 0) : 0;
        warp->live_lanes = bytes_u32(row, 12);
        warp->active_lanes = bytes_u32(row, 16);
        warp->trapped = bytes_u32(row, 20) != 0;
        warp->registers = bytes_u32(row, 32);
        warp->shared_bytes = bytes_u32(row, 40);
        warp->first_in_block = first;
        read_lane_summary(dump, warp);
        if (warp->live_lanes != 0) {
            add_item(walk, &dump->warps, warp, sizeof *warp, MAX_WARPS);
            first = false;
        }
    }
}

static void read_blocks(struct walk *walk, uint32_t index, uint32_t multiprocessor, uint32_t *blocks_seen) {
    const struct core_dump *dump = walk->dump;
    const struct elf_section table = elf_section(&dump->elf, index);
    const size_t grid_count = ITEM_COUNT(struct dump_grid, dump->grids);
    FOR_CHILDREN(child, dump, index) {
        const struct elf_section section = elf_section(&dump->elf, child);
        const struct bytes row = elf_row(&table, section.info);
        walk->too_large |= ++*blocks_seen > MAX_ITEMS;
        if (!is_table(&section, TABLE_WARPS) || row.size == 0 || walk->too_large)
            continue;
        const uint64_t grid_id = bytes_u64(row, 0);
        struct dump_warp common = {.grid = (uint32_t)walk->first_grid, .multiprocessor = multiprocessor};
        while (common.grid < grid_count && core_dump_grid(dump, &common)->id != grid_id)
            common.grid++;
        read_triple(common.block, row, 8);
        if (common.grid < grid_count)
            read_warps(walk, child, &common);
    }
}

static void read_multiprocessors(struct walk *walk, uint32_t index, uint32_t *blocks_seen) {
    struct core_dump *dump = walk->dump;
    const struct elf_section table = elf_section(&dump->elf, index);
    const size_t first = ITEM_COUNT(struct dump_multiprocessor, dump->multiprocessors);
    for (size_t i = 0; i < elf_row_count(&table) && !walk->too_large; i++) {
        const struct bytes row = elf_row(&table, i);
        const struct dump_multiprocessor multiprocessor = {walk->device, bytes_u32(row, 8),
                                                           bytes_u32(row, 12) != 0 ? bytes_u64(row, 16) : 0};
        add_item(walk, &dump->multiprocessors, &multiprocessor, sizeof multiprocessor, MAX_ROWS);
    }
    FOR_CHILDREN(child, dump, index) {
        const struct elf_section section = elf_section(&dump->elf, child);
        if (is_table(&section, TABLE_BLOCKS) &&
            first + section.info < ITEM_COUNT(struct dump_multiprocessor, dump->multiprocessors))
            read_blocks(walk, child, (uint32_t)first + section.info, blocks_seen);
    }
}

/* Returns the index of a device's table of one type, or 0. */
static uint32_t find_table(const struct core_dump *dump, uint32_t devices, size_t device, enum table table) {
    uint32_t tried = 0;
    FOR_CHILDREN(child, dump, devices) {
        const struct elf_section section = elf_section(&dump->elf, child);
        if (is_table(&section, table) && section.info == device)
            return child;
        if (++tried > MAX_ROWS)
            break;
    }
    return 0;
}

static void read_devices(struct walk *walk, uint32_t index) {
    struct core_dump *dump = walk->dump;
    const struct elf_section table = elf_section(&dump->elf, index);
    const struct bytes strings = elf_section_named(&dump->elf, ".strtab").data;
    uint32_t blocks_seen = 0;
    for (size_t i = 0; i < elf_row_count(&table) && i < 64; i++) {
        const struct bytes row = elf_row(&table, i);
        walk->device = (struct dump_device){.name = bytes_string(strings, bytes_u64(row, 0)),
                                            .ordinal = bytes_u32(row, 24),
                                            .pci_bus = bytes_u32(row, 28),
                                            .warps_per_multiprocessor = bytes_u32(row, 40),
                                            .sm = bytes_u32(row, 56) * 10 + bytes_u32(row, 60)};
        if (i == 0)
            dump->first_device = walk->device;
        walk->contexts = elf_section(&dump->elf, find_table(dump, index, i, TABLE_CONTEXTS));
        walk->first_grid = ITEM_COUNT(struct dump_grid, dump->grids);
        const uint32_t grids = find_table(dump, index, i, TABLE_GRIDS);
        const uint32_t multiprocessors = find_table(dump, index, i, TABLE_MULTIPROCESSORS);
        const struct elf_section grid_table = elf_section(&dump->elf, grids);
        if (grids != 0)
            read_grids(walk, grids, &grid_table);
        drop_other_contexts(walk);
        const bool wanted = walk->context == 0 || ITEM_COUNT(struct dump_grid, dump->grids) > walk->first_grid;
        if (multiprocessors != 0 && wanted)
            read_multiprocessors(walk, multiprocessors, &blocks_seen);
    }
}

/* Builds the tree, and lists modules and memory on the way. It sets `*devices` to the index of the device table. */
static bool index_sections(struct walk *walk, uint32_t *devices, struct problem *problem) {
    struct core_dump *dump = walk->dump;
    const uint32_t count = dump->elf.section_count;
    for (uint32_t i = count - 1; i > 0; i--) {
        const struct elf_section section = elf_section(&dump->elf, i);
        if (section.damaged || section.link >= count)
            return problem_set(problem, "the GPU core dump is damaged: section %u points outside it", i);
        dump->next_sibling[i] = dump->first_child[section.link];
        dump->first_child[section.link] = i;
        const struct dump_range range = {section.address, section.data.size};
        if (is_table(&section, TABLE_DEVICES) && elf_row_count(&section) > 0)
            *devices = i;
        if (is_table(&section, TABLE_RELOCATED_IMAGE))
            add_item(walk, &dump->modules, &section.data, sizeof section.data, MAX_ITEMS);
        if ((is_table(&section, TABLE_GLOBAL_MEMORY) || is_table(&section, TABLE_MANAGED_MEMORY)) &&
            ITEM_COUNT(struct dump_range, dump->memory) < MAX_ITEMS)
            buffer_add(&dump->memory, &range, sizeof range);
    }
    return *devices != 0 || problem_set(problem, "the GPU core dump is damaged, or of a newer kind: it lists no GPU");
}

bool core_dump_open(struct core_dump *dump, struct bytes file, uint64_t context, struct problem *problem) {
    *dump = (struct core_dump){0};
    if (!elf_open(&dump->elf, file))
        return problem_set(
            problem, "the GPU core dump is cut short or damaged: its %zu bytes lack the table that ends it", file.size);
    const uint32_t count = dump->elf.section_count;
    if (count > MAX_SECTIONS)
        return problem_set(problem, "the GPU core dump has %u sections, and devlog reads at most %u", count,
                           MAX_SECTIONS);
    dump->first_child = calloc(count, sizeof *dump->first_child);
    dump->next_sibling = calloc(count, sizeof *dump->next_sibling);
    if (dump->first_child == NULL || dump->next_sibling == NULL)
        return problem_set(problem, "there is not enough memory to read the GPU core dump");

    struct walk walk = {.dump = dump, .context = context};
    uint32_t devices = 0;
    if (!index_sections(&walk, &devices, problem))
        return false;
    read_devices(&walk, devices);
    if (walk.too_large)
        return problem_set(problem, "the GPU core dump has more warps, grids or modules than devlog reads");
    if (dump->grids.failed || dump->multiprocessors.failed || dump->warps.failed || dump->modules.failed)
        return problem_set(problem, "there is not enough memory to read the GPU core dump");
    return true;
}

void core_dump_close(struct core_dump *dump) {
    free(dump->first_child);
    free(dump->next_sibling);
    buffer_free(&dump->grids);
    buffer_free(&dump->multiprocessors);
    buffer_free(&dump->warps);
    buffer_free(&dump->modules);
    buffer_free(&dump->memory);
}

void core_dump_lanes(const struct core_dump *dump, const struct dump_warp *warp, struct dump_lane lanes[WARP_LANES]) {
    const struct elf_section table = elf_section(&dump->elf, warp->lane_table);
    struct dump_lane *of_row[WARP_LANES] = {0};
    memset(lanes, 0, WARP_LANES * sizeof *lanes);
    for (size_t i = 0; i < elf_row_count(&table) && i < WARP_LANES; i++) {
        const struct bytes row = elf_row(&table, i);
        const uint32_t number = bytes_u32(row, 16) % WARP_LANES;
        if (!has_lane(warp->live_lanes, number))
            continue;
        struct dump_lane *lane = of_row[i] = &lanes[number];
        lane->pc = bytes_u64(row, 0);
        read_triple(lane->thread, row, 20);
        lane->exception = bytes_u32(row, 32);
        lane->call_depth = bytes_u32(row, 36);
        lane->driver_depth = bytes_u32(row, 40);
    }
    uint32_t tried = 0;
    FOR_CHILDREN(child, dump, warp->lane_table) {
        const struct elf_section section = elf_section(&dump->elf, child);
        struct dump_lane *lane = section.info < WARP_LANES ? of_row[section.info] : NULL;
        if (lane != NULL && is_table(&section, TABLE_REGISTERS))
            lane->registers = section.data;
        if (lane != NULL && is_table(&section, TABLE_PREDICATES))
            lane->predicates = section.data;
        if (lane != NULL && is_table(&section, TABLE_CALLS))
            lane->calls = section;
        if (++tried > 16 * WARP_LANES)
            break;
    }
}

uint64_t dump_lane_return(const struct dump_lane *lane, uint32_t level) {
    const struct bytes row = elf_row(&lane->calls, level);
    return bytes_u32(row, 16) == level ? bytes_u64(row, 8) : 0;
}
