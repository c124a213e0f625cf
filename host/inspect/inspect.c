/* Runs the steps that turn a core dump into an inspection. */
#include "inspect/inspect.h"

#include "inspect/places.h"
#include "inspect/steps.h"

#include <elf.h>

#define MAX_KERNEL_NAME_BYTES 4096U
#define MAX_ARGUMENT_BYTES 32768U /* CUDA allows no more. */
#define MAX_COPIED_BYTES (4U << 20)

bool inspect_is_dump(const void *start, size_t bytes) {
    const struct bytes file = {start, bytes};
    return elf_is_cuda(file) && bytes_number(file, offsetof(Elf64_Ehdr, e_type), 2) == ET_CORE;
}

static void *keep_bytes(struct inspection *inspection, const void *bytes, size_t size) {
    void *copy = size != 0 ? inspection_allocate(inspection, size) : NULL;
    return copy != NULL ? memcpy(copy, bytes, size) : NULL;
}

static void keep_kernel(struct inspected_grid *kept, const struct dump_grid *grid, struct program *program,
                        struct inspection *inspection) {
    const struct code *code = program_code(program, grid->entry, grid->device.sm);
    if (code == NULL || !program_spend(program, cubin_steps(&code->cubin) + 200000))
        return;
    const char *symbol = code->function.symbol;
    kept->symbol = inspection_keep(inspection, symbol, strnlen(symbol, MAX_KERNEL_NAME_BYTES));
    kept->kernel = place_keep_name(inspection, symbol, MAX_KERNEL_NAME_BYTES);
    struct buffer parameters = {0};
    cubin_add_parameters(&parameters, &code->cubin, &code->function);
    kept->parameters = keep_bytes(inspection, parameters.bytes, parameters.size);
    kept->parameter_count = kept->parameters != NULL ? ITEM_COUNT(struct inspected_parameter, parameters) : 0;
    buffer_free(&parameters);
}

static bool keep_grids(struct inspection *inspection, struct program *program) {
    const struct core_dump *dump = program->dump;
    const size_t count = ITEM_COUNT(struct dump_grid, dump->grids);
    inspection->grids = inspection_allocate(inspection, count * sizeof *inspection->grids);
    if (inspection->grids == NULL)
        return false;
    inspection->grid_count = count;
    for (size_t i = 0, copied = 0; i < count; i++) {
        const struct dump_grid *grid = &ITEMS(const struct dump_grid, dump->grids)[i];
        struct inspected_grid *kept = &inspection->grids[i];
        *kept = (struct inspected_grid){
            .kernel = "", .symbol = "", .id = grid->id, .context = grid->context, .device = grid->device.ordinal};
        memcpy(kept->grid, grid->grid, sizeof kept->grid);
        memcpy(kept->block, grid->block, sizeof kept->block);
        if (copied > MAX_COPIED_BYTES)
            continue;
        keep_kernel(kept, grid, program, inspection);
        if (grid->arguments.size <= MAX_ARGUMENT_BYTES)
            kept->arguments = keep_bytes(inspection, grid->arguments.start, grid->arguments.size);
        kept->argument_bytes = kept->arguments != NULL ? grid->arguments.size : 0;
        copied += kept->argument_bytes + kept->parameter_count * sizeof *kept->parameters + 2 * strlen(kept->symbol);
    }
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, dump->warps); i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, dump->warps)[i];
        inspection->grids[warp->grid].resident_blocks += warp->first_in_block;
        inspection->grids[warp->grid].shared_bytes = warp->shared_bytes;
    }
    return true;
}

/* A blob that has no room for every grid keeps the first. */
static void put_faulted_grid_first(struct inspection *inspection) {
    struct inspected_grid *faulted = inspection_grid(inspection, inspection->fault.grid);
    if (faulted != NULL) {
        const struct inspected_grid first = inspection->grids[0];
        inspection->grids[0] = *faulted;
        *faulted = first;
        inspection->fault.grid = 1;
    }
}

static bool inspect_program(struct inspection *inspection, struct program *program, const struct inspect_hints *hints) {
    const struct core_dump *dump = program->dump;
    if (!keep_grids(inspection, program))
        return false;
    const struct dump_device *device = find_fault(inspection, program, hints);
    if (device == NULL) {
        device = dump->grids.size != 0 ? &ITEMS(const struct dump_grid, dump->grids)->device : &dump->first_device;
        if (!find_positions(inspection, program))
            return false;
        for (uint32_t i = 0; i < inspection->grid_count && program_spend(program, dump->warps.size / 4); i++)
            inspection->grids[i].unbegun_blocks = count_unbegun_blocks(dump, i);
    } else {
        find_held_warps(inspection, program);
    }
    put_faulted_grid_first(inspection);
    inspection->device = device->ordinal;
    inspection->pci_bus = device->pci_bus;
    inspection->sm = device->sm;
    inspection->gpu = inspection_keep(inspection, device->name, strnlen(device->name, 128));
    for (size_t i = 0; i < inspection->grid_count && inspection->context == 0; i++)
        inspection->context = inspection->grids[i].device == device->ordinal ? inspection->grids[i].context : 0;
    return true;
}

bool inspect_dump(const void *dump, size_t bytes, const struct inspect_hints *hints, struct inspection *inspection,
                  struct problem *problem) {
    static const struct inspect_hints no_hints = {0};
    hints = hints != NULL ? hints : &no_hints;
    *inspection =
        (struct inspection){.gpu = "", .fault = {.place.text = "", .barrier.text = "", .doubt = "", .assertion = ""}};
    if (bytes == 0)
        return problem_set(problem, "the GPU core dump is empty");
    if (!inspect_is_dump(dump, bytes))
        return problem_set(problem, "the GPU core dump is in a format that devlog doesn't know, perhaps compressed");
    struct core_dump tables;
    bool done = core_dump_open(&tables, (struct bytes){dump, bytes}, hints->context, problem);
    if (done) {
        struct program *program = program_open(&tables);
        done = (program != NULL && inspect_program(inspection, program, hints)) ||
               problem_set(problem, "there is not enough memory to read the GPU core dump");
        program_close(program);
    }
    core_dump_close(&tables);
    if (!done)
        inspection_free(inspection);
    return done;
}
