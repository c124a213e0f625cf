/* Recovers each lane's address, judges it, and names lanes only where that settles their guilt. */
#include "inspect/blame.h"

#define NULL_BYTES UINT64_C(65536)
#define ADDRESS_LIMIT (UINT64_C(1) << 57)
#define PAGE_BYTES 4096U
#define WINDOW_BYTES (UINT64_C(1) << 24) /* For local memory, and for each block's shared memory. */
#define HALF_RANGE (UINT64_C(1) << 32)

struct trial {
    struct blame *blame;
    struct program *program;
    const struct inspect_hints *hints;
    const struct dump_grid *grid;
    const struct dump_warp *warp;
    const struct dump_lane *lanes;
    struct flow flow;
    uint32_t at;
    struct run_on run_on;
    bool converged;
};

/* The two halves of an address, either of which may be lost. The offset is not yet added. */
struct halves {
    bool has[2];
    uint32_t of[2];
};

struct inspected_memory blame_classify(const struct core_dump *dump, const struct inspect_hints *hints,
                                       uint64_t address, uint64_t bytes) {
    if (address + NULL_BYTES < 2 * NULL_BYTES && bytes < NULL_BYTES)
        return (struct inspected_memory){.state = MEMORY_NULL};
    if (address >= ADDRESS_LIMIT && address + bytes >= ADDRESS_LIMIT)
        return (struct inspected_memory){.state = MEMORY_UNMAPPED};
    if (hints->classify != NULL && address < ADDRESS_LIMIT)
        return hints->classify(hints->user, address, bytes);
    for (size_t i = 0; i < ITEM_COUNT(struct dump_range, dump->memory); i++) {
        const struct dump_range *range = &ITEMS(const struct dump_range, dump->memory)[i];
        if (bytes <= range->bytes && address - range->base <= range->bytes - bytes)
            return (struct inspected_memory){.state = MEMORY_LIVE}; /* A range is pages, and not one allocation. */
    }
    return (struct inspected_memory){0};
}

enum memory_space blame_space(const struct dump_grid *grid, uint64_t address) {
    /* With clusters, the shared window has room for 256 blocks. */
    if (grid->local_window != 0 && address - grid->local_window < WINDOW_BYTES)
        return SPACE_LOCAL;
    if (grid->shared_window != 0 && address - grid->shared_window < (grid->device.sm >= 90 ? HALF_RANGE : WINDOW_BYTES))
        return SPACE_SHARED;
    return SPACE_GLOBAL;
}

static enum badness judge_shared(const struct trial *trial, uint64_t offset, uint32_t bytes) {
    if (trial->warp->shared_bytes == 0)
        return BADNESS_UNKNOWN;
    const bool inside = offset % WINDOW_BYTES + bytes <= trial->warp->shared_bytes;
    if (offset / WINDOW_BYTES >= trial->grid->cluster_blocks)
        return inside ? BADNESS_UNKNOWN : BADNESS_FATAL;
    return inside ? BADNESS_NONE : BADNESS_FATAL;
}

/* The stack grows down from near the top of the window. How far it may grow is not in the dump. */
static enum badness judge_local(const struct dump_lane *lane, uint64_t offset) {
    const uint32_t stack_pointer = bytes_u32(lane->registers, 4 * (uint64_t)REGISTER_STACK_POINTER);
    return stack_pointer != 0 && offset >= stack_pointer && offset < WINDOW_BYTES ? BADNESS_NONE : BADNESS_UNKNOWN;
}

static enum badness judge_address(const struct trial *trial, const struct dump_lane *lane, struct lane_access *own) {
    const struct access *access = &trial->blame->access;
    const enum fault_kind kind = trial->blame->kind;
    const uint32_t bytes = access->bytes != 0 ? access->bytes : 1;
    const bool is_offset = access->space == SPACE_SHARED || access->space == SPACE_LOCAL;
    const enum memory_space space = is_offset ? access->space : blame_space(trial->grid, own->address);
    if (space == SPACE_GLOBAL || access->space == SPACE_GLOBAL)
        own->memory = blame_classify(trial->program->dump, trial->hints, own->address, bytes);

    if (kind == FAULT_MISALIGNED_ADDRESS)
        return access->bytes == 0 ? BADNESS_UNKNOWN : own->address % bytes != 0 ? BADNESS_FATAL : BADNESS_NONE;
    if (kind == FAULT_ADDRESS_SPACE && space != SPACE_GLOBAL)
        return access->space == SPACE_GLOBAL ? BADNESS_FATAL : BADNESS_UNKNOWN;
    if (space == SPACE_SHARED && access->space != SPACE_GLOBAL)
        return judge_shared(trial, own->address - (is_offset ? 0 : trial->grid->shared_window), bytes);
    if (space == SPACE_LOCAL && access->space != SPACE_GLOBAL)
        return judge_local(lane, own->address - (is_offset ? 0 : trial->grid->local_window));
    if (own->memory.state == MEMORY_NULL || own->address >= ADDRESS_LIMIT)
        return BADNESS_FATAL;
    if (own->memory.state == MEMORY_LIVE)
        return BADNESS_NONE;
    return own->memory.state == MEMORY_UNKNOWN ? BADNESS_UNKNOWN : BADNESS_OUTSIDE;
}

static enum badness judge_half(const struct trial *trial, const struct halves *halves) {
    const struct access *access = &trial->blame->access;
    const uint64_t offset = (uint64_t)(int64_t)access->offset;
    if (trial->blame->kind == FAULT_MISALIGNED_ADDRESS && halves->has[0] && access->bytes != 0)
        return (halves->of[0] + offset) % access->bytes != 0 ? BADNESS_FATAL : BADNESS_NONE;
    if (!halves->has[1] || (access->space != SPACE_GLOBAL && access->space != SPACE_GENERIC))
        return BADNESS_UNKNOWN;
    const uint64_t first = ((uint64_t)halves->of[1] << 32) + offset;
    const bool in_window = blame_space(trial->grid, first) == SPACE_SHARED &&
                           blame_space(trial->grid, first + HALF_RANGE - 1) == SPACE_SHARED;
    if (trial->blame->kind == FAULT_ADDRESS_SPACE && access->space == SPACE_GLOBAL && in_window)
        return BADNESS_FATAL;
    /* The windows are in no allocation, but a generic access may use them. */
    const bool near_window = trial->grid->shared_window - first + HALF_RANGE < 2 * HALF_RANGE ||
                             trial->grid->local_window - first + WINDOW_BYTES < HALF_RANGE + WINDOW_BYTES;
    if (trial->blame->kind != FAULT_ILLEGAL_ADDRESS || (access->space == SPACE_GENERIC && near_window))
        return BADNESS_UNKNOWN;
    const bool empty = blame_classify(trial->program->dump, trial->hints, first, HALF_RANGE).state == MEMORY_UNMAPPED;
    return empty ? BADNESS_FATAL : BADNESS_UNKNOWN;
}

/* A half that is intact checks the redoing of the other, where it can be redone too. */
static struct halves recover_halves(const struct recovery *recovery, const struct past *past, uint32_t first,
                                    bool wide) {
    struct halves halves = {{true, true}, {0, 0}};
    for (uint32_t i = 0; i < (wide ? 2U : 1U) && first != REGISTER_ZERO; i++) {
        uint32_t again = 0;
        halves.has[i] = recover_register(recovery, past, first + i, &halves.of[i]);
        if (halves.has[i] && recover_by_redoing(recovery, past, first + i, &again) && again != halves.of[i])
            return (struct halves){0};
    }
    return halves;
}

static void try_access(struct trial *trial, const struct recovery *recovery, const struct past *past,
                       struct lane_access *own) {
    const struct access *access = &trial->blame->access;
    const bool is_offset = access->space == SPACE_SHARED || access->space == SPACE_LOCAL;
    const struct halves base = recover_halves(recovery, past, access->base, access->wide_base);
    const struct halves uniform = recover_halves(recovery, past, access->uniform, !is_offset);
    own->has_address = base.has[0] && base.has[1] && uniform.has[0] && uniform.has[1];
    if (!own->has_address) {
        own->badness = access->uniform == REGISTER_ZERO && access->wide_base ? judge_half(trial, &base) : own->badness;
        return;
    }
    own->address = ((uint64_t)base.of[1] << 32 | base.of[0]) * access->scale +
                   ((uint64_t)uniform.of[1] << 32 | uniform.of[0]) + (uint64_t)(int64_t)access->offset;
    own->address &= is_offset ? UINT32_MAX : UINT64_MAX;
    own->badness = judge_address(trial, recovery->lane, own);
}

static struct recovery recovery_of(struct trial *trial, unsigned lane) {
    return (struct recovery){&trial->flow, trial->grid, trial->warp, &trial->lanes[lane], trial->converged};
}

static uint32_t index_of(const struct trial *trial, unsigned lane) {
    const struct code *code = trial->flow.code;
    return code_holds(code, trial->lanes[lane].pc) ? code_index(code, trial->lanes[lane].pc) : UINT32_MAX;
}

static void try_lane(struct trial *trial, unsigned lane) {
    struct lane_access *own = &trial->blame->lanes[lane];
    const uint32_t pc = index_of(trial, lane);
    const bool follows = flow_can_follow(&trial->flow, pc);
    *own = (struct lane_access){.possible = follows || pc == trial->at || trial->run_on.leaves};
    own->badness = own->possible ? BADNESS_UNKNOWN : BADNESS_NONE;
    if (!follows && pc != trial->at)
        return;

    const struct recovery recovery = recovery_of(trial, lane);
    struct past past = {.at = trial->at, .known = {PREDICATE_TRUE, false}};
    if (follows)
        flow_add_writes_since(&trial->flow, trial->at, pc, &past.written);
    const struct instruction instruction = flow_instruction(&trial->flow, trial->at);
    const struct predicate conditions[2] = {instruction_guard(&instruction), trial->blame->access.enabled};
    own->certain = flow_must_follow(&trial->flow, pc) && !trial->blame->access.partial;
    for (size_t i = 0; i < 2; i++) {
        bool holds = false;
        if (!recover_predicate(&recovery, &past, conditions[i], &holds)) {
            own->certain = false;
        } else if (!holds) {
            *own = (struct lane_access){0};
            return;
        }
    }
    past.known = conditions[0];
    if (trial->blame->access.kind != ACCESS_NONE)
        try_access(trial, &recovery, &past, own);
}

/* A fault is reported before the access's result arrives, so no lane gets past an instruction that waits for that. If
 * the dump shows otherwise, every path is followed to its end. */
static void follow_warp(struct trial *trial) {
    const struct instruction instruction = flow_instruction(&trial->flow, trial->at);
    trial->run_on = flow_follow(&trial->flow, trial->at, instruction_signals(&instruction));
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (has_lane(trial->warp->live_lanes, lane) && flow_can_follow(&trial->flow, index_of(trial, lane)))
            return;
    trial->run_on = flow_follow(&trial->flow, trial->at, 0);
}

static uint32_t lanes_at_least(const struct blame *blame, enum badness badness, bool certain) {
    uint32_t lanes = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const struct lane_access *own = &blame->lanes[lane];
        lanes |= (uint32_t)(own->possible && own->badness >= badness && (own->certain || !certain)) << lane;
    }
    return lanes;
}

/* Memory is mapped by the page, so if one of these lanes faulted on its address then all did. */
static bool share_page(const struct blame *blame, uint32_t lanes) {
    const uint64_t first = blame->lanes[__builtin_ctz(lanes)].address;
    const uint64_t unit = blame->kind == FAULT_ILLEGAL_ADDRESS ? PAGE_BYTES : 1;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const struct lane_access *own = &blame->lanes[lane];
        if (has_lane(lanes, lane) && !(own->certain && own->has_address && own->address / unit == first / unit))
            return false;
    }
    return true;
}

static const char *doubt_about(const struct trial *trial, bool complete) {
    const struct blame *blame = trial->blame;
    if (blame->access.kind == ACCESS_NONE)
        return "devlog can't decode an address from this instruction";
    if (blame->suspects == 0)
        return "the warp had run on, and its registers may no longer show the bad address";
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (has_lane(blame->suspects, lane) && !blame->lanes[lane].has_address)
            return "the warp had run on, and had overwritten the address";
    if (lanes_at_least(blame, BADNESS_OUTSIDE, false) == 0)
        return blame->access.space == SPACE_GLOBAL && trial->hints->classify == NULL
                   ? "the dump doesn't list the allocations, as `devlog run` would"
                   : "nothing shows which of their addresses is bad";
    if (lanes_at_least(blame, BADNESS_OUTSIDE, true) == blame->suspects && complete)
        return "each candidate's address is outside every allocation, and the GPU doesn't say which it refused";
    return "nothing shows which of them made the access";
}

static bool has_lost_lanes(const struct trial *trial) {
    const uint32_t *shape = trial->grid->block;
    const uint32_t left = shape[0] * shape[1] * shape[2] - trial->warp->index * WARP_LANES;
    return trial->run_on.exits && trial->warp->live_lanes != (left < WARP_LANES ? (1U << left) - 1 : UINT32_MAX);
}

static void settle(struct trial *trial) {
    struct blame *blame = trial->blame;
    const uint32_t live = trial->warp->live_lanes;
    /* Clearing the other lanes proves one guilty only if the faulting access is the one that the registers show. */
    const bool complete = !has_lost_lanes(trial) && !trial->run_on.repeats;
    blame->suspects = lanes_at_least(blame, BADNESS_FATAL, true);
    blame->settled = blame->suspects != 0;
    if (blame->settled)
        return;
    blame->suspects = lanes_at_least(blame, BADNESS_UNKNOWN, false);
    if (blame->suspects == 0 && complete)
        blame->suspects = lanes_at_least(blame, BADNESS_NONE, false);
    const bool all_outside = blame->suspects == lanes_at_least(blame, BADNESS_OUTSIDE, true);
    if (blame->suspects != 0 && (complete || all_outside))
        blame->settled = __builtin_popcount(blame->suspects) == 1 || share_page(blame, blame->suspects);
    if (!blame->settled && __builtin_popcount(live) == 1 && !has_lost_lanes(trial)) {
        blame->lanes[__builtin_ctz(live)] = (struct lane_access){0};
        blame->suspects = live;
        blame->settled = true;
    }
    /* The registers may be those of a later, harmless access, and then they single out nobody. */
    if (!blame->settled && !complete && lanes_at_least(blame, BADNESS_OUTSIDE, false) == 0)
        blame->suspects = 0;
    if (!blame->settled)
        blame->doubt = doubt_about(trial, complete);
}

/* An access to a function's own frame is out of range only if the frame is. The deepest lanes are then guilty. */
static bool settle_overflow(struct trial *trial) {
    struct blame *blame = trial->blame;
    const struct code *code = trial->flow.code;
    if (blame->kind != FAULT_OUT_OF_RANGE || blame->access.space != SPACE_LOCAL ||
        blame->access.base != REGISTER_STACK_POINTER || blame->access.uniform != REGISTER_ZERO ||
        (uint32_t)blame->access.offset >= program_frame_bytes(trial->program, code, trial->warp->error_pc))
        return false;
    uint32_t lowest = UINT32_MAX;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const uint32_t stack_pointer = bytes_u32(trial->lanes[lane].registers, 4 * (uint64_t)REGISTER_STACK_POINTER);
        if (stack_pointer == 0 || stack_pointer > lowest)
            continue;
        blame->suspects = (stack_pointer == lowest ? blame->suspects : 0) | 1U << lane;
        lowest = stack_pointer;
    }
    const uint32_t certain = blame->suspects & lanes_at_least(blame, BADNESS_NONE, true);
    blame->kind = FAULT_STACK_OVERFLOW;
    blame->settled = certain != 0;
    blame->suspects = blame->settled ? certain : blame->suspects;
    blame->doubt = blame->settled ? "" : "the warp had run on";
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        blame->lanes[lane].has_address = false;
    return true;
}

static void decode_access(struct trial *trial, const struct code *code) {
    struct blame *blame = trial->blame;
    const struct instruction instruction = code_instruction(code, trial->warp->error_pc);
    struct access access;
    if (!instruction_set_is_known(code->sm) || !instruction_access(&instruction, &access))
        return;
    if (!access.is_copy || blame->kind == FAULT_ILLEGAL_ADDRESS || blame->kind == FAULT_ADDRESS_SPACE)
        blame->access = access;
}

void blame_lanes(struct blame *blame, enum fault_kind kind, struct program *program, const struct inspect_hints *hints,
                 const struct dump_warp *warp, const struct dump_lane lanes[WARP_LANES]) {
    const struct dump_grid *grid = core_dump_grid(program->dump, warp);
    const struct code *code = program_code(program, warp->error_pc, grid->device.sm);
    struct trial trial = {blame, program, hints, grid, warp, lanes, .converged = true};
    *blame = (struct blame){.kind = kind, .access.enabled = {PREDICATE_TRUE, false}, .doubt = ""};
    if (code != NULL)
        decode_access(&trial, code);
    if (code == NULL || !flow_open(&trial.flow, program, code, warp->error_pc)) {
        blame->doubt = instruction_set_is_known(grid->device.sm) ? "devlog can't follow this function's branches"
                                                                 : "devlog doesn't know this GPU's instructions";
        flow_close(&trial.flow);
        return;
    }
    trial.at = code_index(code, warp->error_pc);
    follow_warp(&trial);
    const unsigned first = (unsigned)__builtin_ctz(warp->live_lanes);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        trial.converged &= !has_lane(warp->live_lanes, lane) || lanes[lane].pc == lanes[first].pc;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (has_lane(warp->live_lanes, lane))
            try_lane(&trial, lane);
    if (!settle_overflow(&trial))
        settle(&trial);

    const struct recovery recovery = recovery_of(&trial, first);
    const uint32_t pointer = blame->access.wide_base ? blame->access.base : blame->access.uniform;
    if ((blame->access.space == SPACE_GLOBAL || blame->access.space == SPACE_GENERIC) && pointer != REGISTER_ZERO)
        blame->origin_count = recover_origins(&recovery, trial.at, pointer + 1, blame->origins);
    flow_close(&trial.flow);
}
