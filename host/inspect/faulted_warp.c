/* Picks the warp that best explains a fault, and describes what it did. */
#include "inspect/steps.h"

#include "inspect/blame.h"
#include "inspect/places.h"

#include <stdlib.h>

#define MAX_TRIED_WARPS 8U
#define MAX_POINTERS 128U
#define MAX_CALLS 65536U
#define MAX_ASSERTION_BYTES 1024U
#define FIRST_CALL_ARGUMENT 4U /* A call passes its arguments from this register upwards. */

struct inquiry {
    struct inspection *inspection;
    struct program *program;
    const struct inspect_hints *hints;
    const struct dump_warp *warp;
    const struct dump_grid *grid;
    struct dump_lane lanes[WARP_LANES];
    struct blame blame;
    uint64_t address; /* That of the instruction, or 0. */
};

static enum fault_kind kind_of(uint32_t exception) {
    switch (exception) {
    case EXCEPTION_LANE_ILLEGAL_ADDRESS:
    case EXCEPTION_DEVICE_ILLEGAL_ADDRESS:
    case EXCEPTION_ILLEGAL_ADDRESS:
        return FAULT_ILLEGAL_ADDRESS;
    case EXCEPTION_USER_STACK_OVERFLOW:
    case EXCEPTION_DEVICE_STACK_OVERFLOW:
    case EXCEPTION_WARP_STACK_OVERFLOW:
        return FAULT_STACK_OVERFLOW;
    case EXCEPTION_MISALIGNED_ADDRESS:
    case EXCEPTION_LANE_MISALIGNED_ADDRESS:
        return FAULT_MISALIGNED_ADDRESS;
    case EXCEPTION_OUT_OF_RANGE:
    case EXCEPTION_CLUSTER_OUT_OF_RANGE:
        return FAULT_OUT_OF_RANGE;
    case EXCEPTION_ILLEGAL_INSTRUCTION:
        return FAULT_ILLEGAL_INSTRUCTION;
    case EXCEPTION_ADDRESS_SPACE:
        return FAULT_ADDRESS_SPACE;
    case EXCEPTION_INVALID_PC:
        return FAULT_INVALID_PC;
    case EXCEPTION_ASSERT:
        return FAULT_ASSERT;
    default:
        return FAULT_OTHER;
    }
}

/* An exception of the whole device is shown on every warp, so it says nothing about any of them. */
static bool is_faulted(const struct dump_warp *warp) {
    const bool of_device = warp->exception == EXCEPTION_DEVICE_ILLEGAL_ADDRESS ||
                           warp->exception == EXCEPTION_DEVICE_STACK_OVERFLOW || warp->exception == UINT32_MAX;
    return warp->error_pc != 0 || (warp->exception != EXCEPTION_NONE && !of_device) || warp->trapped;
}

/* A trap comes last, since the driver also uses one to stop warps. */
static int by_rank(const void *left, const void *right) {
    const struct dump_warp *a = *(const struct dump_warp *const *)left;
    const struct dump_warp *b = *(const struct dump_warp *const *)right;
    const uint32_t keys[2][6] = {{a->exception == 0, a->grid, a->block[2], a->block[1], a->block[0], a->index},
                                 {b->exception == 0, b->grid, b->block[2], b->block[1], b->block[0], b->index}};
    for (size_t i = 0; i < 6; i++)
        if (keys[0][i] != keys[1][i])
            return ORDER(keys[0][i], keys[1][i]);
    return 0;
}

/* A trap or an assert stops its lanes at once, just after the instruction. */
static void blame_stopped_lanes(struct inquiry *inquiry, enum fault_kind kind) {
    struct blame *blame = &inquiry->blame;
    *blame = (struct blame){.kind = kind, .doubt = ""};
    inquiry->address = 0;
    for (unsigned number = 0; number < WARP_LANES; number++) {
        const struct dump_lane *lane = &inquiry->lanes[number];
        if (kind == FAULT_TRAP ? !has_lane(inquiry->warp->active_lanes, number) : lane->exception != EXCEPTION_ASSERT)
            continue;
        const uint64_t address = lane->pc - INSTRUCTION_BYTES;
        const struct code *code = program_code(inquiry->program, address, inquiry->grid->device.sm);
        if (kind == FAULT_TRAP && code != NULL && instruction_set_is_known(code->sm)) {
            const struct instruction trap = code_instruction(code, address);
            const struct predicate guard = instruction_guard(&trap);
            const bool set = guard.number == PREDICATE_TRUE ||
                             bytes_u32(lane->predicates, 4 * (uint64_t)(guard.number - FIRST_PREDICATE)) != 0;
            if (!instruction_is_trap(&trap) || set == guard.negated)
                continue;
        }
        if (kind == FAULT_ASSERT && !has_lane(inquiry->warp->active_lanes, number) && inquiry->warp->active_lanes != 0)
            continue;
        inquiry->address = inquiry->address != 0 ? inquiry->address : address;
        blame->suspects |= (uint32_t)(address == inquiry->address) << number;
    }
    blame->settled = blame->suspects != 0;
}

static void try_warp(struct inquiry *inquiry, const struct dump_warp *warp) {
    const enum fault_kind kind =
        warp->exception == EXCEPTION_NONE && warp->trapped ? FAULT_TRAP : kind_of(warp->exception);
    inquiry->warp = warp;
    inquiry->grid = core_dump_grid(inquiry->program->dump, warp);
    inquiry->address = warp->error_pc;
    core_dump_lanes(inquiry->program->dump, warp, inquiry->lanes);
    if (kind == FAULT_TRAP || kind == FAULT_ASSERT)
        blame_stopped_lanes(inquiry, kind);
    else if (warp->error_pc != 0)
        blame_lanes(&inquiry->blame, kind, inquiry->program, inquiry->hints, warp, inquiry->lanes);
    else
        inquiry->blame = (struct blame){.kind = kind, .doubt = "the GPU didn't record the instruction"};
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return (int64_t)(a - b) >= 0 ? a - b : b - a;
}

static struct inspected_pointer pointer_at(const struct inspected_grid *grid, uint32_t offset) {
    for (uint32_t i = 0; i < grid->parameter_count && offset % 8 == 0; i++) {
        const struct inspected_parameter *parameter = &grid->parameters[i];
        if (offset >= parameter->offset && (uint64_t)offset - parameter->offset + 8 <= parameter->bytes)
            return (struct inspected_pointer){
                .argument = i + 1,
                .offset = offset - parameter->offset,
                .value = bytes_u64((struct bytes){grid->arguments, grid->argument_bytes}, offset)};
    }
    return (struct inspected_pointer){0};
}

static bool looks_like_pointer(const struct inquiry *inquiry, struct inspected_pointer *pointer) {
    if (pointer->argument == 0)
        return false;
    pointer->memory = blame_classify(inquiry->program->dump, inquiry->hints, pointer->value, 1);
    const uint32_t state = pointer->memory.state;
    return state == MEMORY_LIVE || state == MEMORY_FREED || state == MEMORY_HOST ||
           (state == MEMORY_UNKNOWN && pointer->value >> 40 != 0 && pointer->value >> 48 == 0);
}

/* `thread` may be NULL, and may have no address. */
static struct inspected_pointer find_pointer(const struct inquiry *inquiry, const struct lane_access *thread) {
    const struct inspected_grid *grid = &inquiry->inspection->grids[inquiry->warp->grid];
    const struct blame *blame = &inquiry->blame;
    const bool has_address = thread != NULL && thread->has_address;
    struct inspected_pointer best = {0};
    size_t found = 0;
    for (size_t i = 0; i < blame->origin_count; i++) {
        struct inspected_pointer pointer = pointer_at(grid, blame->origins[i] - 4);
        const bool alone =
            blame->origin_count == 1 && has_address && distance(thread->address, pointer.value) >> 32 == 0;
        if ((looks_like_pointer(inquiry, &pointer) || alone) && pointer.argument != 0) {
            best = pointer;
            found++;
        }
    }
    best.derived = found == 1;
    if (found == 1)
        return best;
    best = (struct inspected_pointer){0};
    for (uint32_t offset = 0; has_address && offset < grid->argument_bytes && offset < 8 * MAX_POINTERS; offset += 8) {
        struct inspected_pointer pointer = pointer_at(grid, offset);
        if ((best.argument == 0 || distance(thread->address, pointer.value) < distance(thread->address, best.value)) &&
            looks_like_pointer(inquiry, &pointer))
            best = pointer;
    }
    return best;
}

static void keep_threads(const struct inquiry *inquiry, struct inspected_fault *fault) {
    const struct blame *blame = &inquiry->blame;
    fault->threads = inspection_allocate(inquiry->inspection, WARP_LANES * sizeof *fault->threads);
    for (unsigned lane = 0; lane < WARP_LANES && fault->threads != NULL; lane++) {
        const struct lane_access *own = &blame->lanes[lane];
        if (!has_lane(blame->suspects, lane))
            continue;
        struct inspected_thread *thread = &fault->threads[fault->thread_count++];
        memcpy(thread->index, inquiry->lanes[lane].thread, sizeof thread->index);
        if (own->has_address) {
            thread->has_address = true;
            thread->address = own->address;
            thread->memory = own->memory;
        }
    }
    fault->settled = blame->settled && fault->thread_count > 0;
    fault->doubt = blame->doubt;
}

/* The condition is the first argument of the call that reports the failure. */
static const char *keep_assertion(const struct inquiry *inquiry, const struct dump_lane *lane) {
    const struct code *code = program_code(inquiry->program, inquiry->address, inquiry->grid->device.sm);
    struct flow flow = {0};
    const char *text = "";
    if (code != NULL && flow_open(&flow, inquiry->program, code, inquiry->address)) {
        const struct recovery recovery = {&flow, inquiry->grid, inquiry->warp, lane, false};
        struct past past = {.at = code_index(code, inquiry->address), .known = {PREDICATE_TRUE, false}};
        uint32_t halves[2];
        memset(&past.written, 0xff, sizeof past.written);
        if (recover_register(&recovery, &past, FIRST_CALL_ARGUMENT, &halves[0]) &&
            recover_register(&recovery, &past, FIRST_CALL_ARGUMENT + 1, &halves[1]))
            text = cubin_literal(&code->cubin, (uint64_t)halves[1] << 32 | halves[0]);
    }
    flow_close(&flow);
    return inspection_keep(inquiry->inspection, text, strnlen(text, MAX_ASSERTION_BYTES));
}

static uint32_t sum_frames(const struct inquiry *inquiry, const struct dump_lane *lane) {
    uint32_t sum = 0;
    uint32_t frame = 0;
    uint64_t last = 0;
    for (uint32_t level = 0; level <= lane->call_depth; level++) {
        const uint64_t address = level == 0 ? inquiry->address : dump_lane_return(lane, level - 1) - INSTRUCTION_BYTES;
        if (address != last) {
            const struct code *code = program_code(inquiry->program, address, inquiry->grid->device.sm);
            if (code == NULL || level > MAX_CALLS || !program_spend(inquiry->program, 5000))
                return 0;
            frame = program_frame_bytes(inquiry->program, code, address);
        }
        sum += frame;
        last = address;
    }
    return sum;
}

static void keep_place(const struct inquiry *inquiry, uint32_t sm, const struct dump_lane *lane) {
    struct inspected_fault *fault = &inquiry->inspection->fault;
    struct place place;
    fault->has_place = inquiry->address != 0 && place_find(&place, inquiry->program, sm, inquiry->address, lane);
    if (fault->has_place)
        place_keep(&fault->place, &place, inquiry->program, inquiry->inspection);
}

/* A lane's calls lead to the fault only while the lane is still in the function that faulted. */
static const struct dump_lane *lane_for_calls(const struct inquiry *inquiry, const struct dump_lane *lane) {
    const struct code *code = program_code(inquiry->program, inquiry->address, inquiry->grid->device.sm);
    if (lane == NULL || lane->driver_depth > 0 || code == NULL)
        return lane;
    const uint64_t start = program_function(inquiry->program, code, inquiry->address).address;
    const uint64_t last_run = lane->pc - (lane->pc != inquiry->address ? INSTRUCTION_BYTES : 0);
    return code_holds(code, last_run) && program_function(inquiry->program, code, last_run).address == start ? lane
                                                                                                             : NULL;
}

static void describe_warp(const struct inquiry *inquiry, struct inspected_fault *fault) {
    const struct blame *blame = &inquiry->blame;
    const struct dump_warp *warp = inquiry->warp;
    const int first = blame->suspects != 0 ? __builtin_ctz(blame->suspects) : -1;
    const struct dump_lane *lane = first >= 0 ? &inquiry->lanes[first] : NULL;
    const struct lane_access *guilty = first >= 0 && blame->settled ? &blame->lanes[first] : NULL;
    fault->kind = blame->kind;
    fault->exception = warp->exception;
    fault->grid = warp->grid + 1;
    fault->has_warp = true;
    memcpy(fault->block, warp->block, sizeof fault->block);
    fault->warp = warp->index;
    fault->access = blame->access.kind;
    fault->space = blame->access.space;
    fault->access_bytes = blame->access.bytes;
    keep_place(inquiry, inquiry->grid->device.sm, lane_for_calls(inquiry, lane));
    keep_threads(inquiry, fault);
    if (fault->space == SPACE_GENERIC && guilty != NULL && guilty->has_address &&
        blame_space(inquiry->grid, guilty->address) == SPACE_GLOBAL)
        fault->space = SPACE_GLOBAL;
    if (fault->space == SPACE_GLOBAL || fault->space == SPACE_GENERIC)
        fault->pointer = find_pointer(inquiry, guilty);
    if (lane != NULL && fault->kind == FAULT_ASSERT)
        fault->assertion = keep_assertion(inquiry, lane);
    if (lane != NULL && fault->kind == FAULT_STACK_OVERFLOW) {
        fault->call_depth = lane->call_depth;
        fault->stack_bytes = sum_frames(inquiry, lane);
    }
}

/* Several launches of one kernel may be on the GPU at once, and then the instruction doesn't tell them apart. */
static uint32_t only_grid_of(struct program *program, const struct dump_multiprocessor *multiprocessor) {
    const struct code *code = program_code(program, multiprocessor->error_pc, multiprocessor->device.sm);
    uint32_t found = 0;
    for (uint32_t i = 0; code != NULL && i < ITEM_COUNT(struct dump_grid, program->dump->grids); i++) {
        if (!code_holds(code, ITEMS(const struct dump_grid, program->dump->grids)[i].entry))
            continue;
        if (found != 0)
            return 0;
        found = i + 1;
    }
    return found;
}

static const struct dump_device *describe_without_warp(struct inquiry *inquiry, struct inspected_fault *fault) {
    const struct core_dump *dump = inquiry->program->dump;
    struct dump_multiprocessor best = {0};
    const struct dump_device *device = NULL;
    for (size_t i = 0; i < ITEM_COUNT(struct dump_multiprocessor, dump->multiprocessors); i++) {
        const struct dump_multiprocessor *own = &ITEMS(const struct dump_multiprocessor, dump->multiprocessors)[i];
        if (own->exception != EXCEPTION_NONE && best.error_pc == 0) {
            best = *own;
            device = &own->device;
        }
    }
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, dump->warps) && device == NULL; i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, dump->warps)[i];
        best.exception = warp->exception;
        device = warp->exception != EXCEPTION_NONE ? &core_dump_grid(dump, warp)->device : NULL;
    }
    if (device == NULL)
        return NULL;
    fault->kind = kind_of(best.exception);
    fault->exception = best.exception;
    fault->doubt = best.error_pc != 0 ? "the warp had exited before the GPU stopped" : "the GPU didn't record the warp";
    inquiry->address = best.error_pc;
    keep_place(inquiry, device->sm, NULL);
    if (!fault->has_place)
        return device;
    fault->grid = only_grid_of(inquiry->program, &best);
    const struct code *code = program_code(inquiry->program, best.error_pc, device->sm);
    const struct instruction instruction = code_instruction(code, best.error_pc);
    struct access access;
    if (instruction_set_is_known(device->sm) && instruction_access(&instruction, &access)) {
        fault->access = access.kind;
        fault->space = access.space;
        fault->access_bytes = access.bytes;
    }
    return device;
}

const struct dump_device *find_fault(struct inspection *inspection, struct program *program,
                                     const struct inspect_hints *hints) {
    const struct core_dump *dump = program->dump;
    struct inquiry inquiry = {.inspection = inspection, .program = program, .hints = hints};
    struct buffer list = {0};
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, dump->warps); i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, dump->warps)[i];
        if (is_faulted(warp))
            buffer_add(&list, (const void *)&warp, sizeof(const struct dump_warp *));
    }
    const struct dump_warp **faulted = ITEMS(const struct dump_warp *, list);
    const size_t count = ITEM_COUNT(const struct dump_warp *, list);
    if (count == 0)
        return describe_without_warp(&inquiry, &inspection->fault);
    qsort((void *)faulted, count, sizeof(const struct dump_warp *), by_rank);
    for (size_t i = 0; i < count && i < MAX_TRIED_WARPS && !inquiry.blame.settled; i++)
        if (faulted[i]->exception == faulted[0]->exception)
            try_warp(&inquiry, faulted[i]);
    if (!inquiry.blame.settled && inquiry.warp != faulted[0])
        try_warp(&inquiry, faulted[0]);
    buffer_free(&list);
    if (inquiry.blame.kind == FAULT_TRAP && !inquiry.blame.settled) /* It was a debugger's breakpoint. */
        return describe_without_warp(&inquiry, &inspection->fault);
    describe_warp(&inquiry, &inspection->fault);
    inspection->fault.other_warps = (uint32_t)count - 1;
    return &inquiry.grid->device;
}
