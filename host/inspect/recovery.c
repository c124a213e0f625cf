/* Works backwards from a lane's registers, its indices and its kernel's arguments. */
#include "inspect/recovery.h"

#include "inspect/arithmetic.h"

#define MAX_DEPTH 12U
#define MAX_REDONE 200U /* The most instructions that are redone for one value. */

enum special_register { SPECIAL_THREAD_X = 0x21, SPECIAL_BLOCK_X = 0x25 };

struct attempt {
    const struct recovery *recovery;
    unsigned depth;
    unsigned redone;
};

static const struct predicate always = {PREDICATE_TRUE, false};

static bool read_saved(const struct recovery *recovery, uint32_t number, uint32_t *value) {
    struct bytes saved = recovery->lane->registers;
    uint32_t first = 0;
    if (number >= FIRST_UNIFORM_PREDICATE) {
        saved = recovery->warp->uniform_predicates;
        first = FIRST_UNIFORM_PREDICATE;
    } else if (number >= FIRST_PREDICATE) {
        saved = recovery->lane->predicates;
        first = FIRST_PREDICATE;
    } else if (number >= FIRST_UNIFORM) {
        saved = recovery->warp->uniform_registers;
        first = FIRST_UNIFORM;
    }
    const struct bytes word = bytes_part(saved, (uint64_t)(number - first) * 4, 4);
    *value = number >= FIRST_PREDICATE ? bytes_u32(word, 0) != 0 : bytes_u32(word, 0);
    return word.size != 0 && (recovery->converged || !register_is_uniform(number));
}

/* Bank 0 holds the launch's shape and its arguments. Bank 4 holds the addresses of the module's variables. */
static bool read_constant(const struct recovery *recovery, uint32_t bank, uint64_t offset, uint32_t *value) {
    const struct dump_grid *grid = recovery->grid;
    const struct code *code = recovery->flow->code;
    const uint64_t shape = (offset - (code->sm >= 100 ? 0x360 : 0)) / 4;
    struct bytes word = {0};
    if (bank == 0 && shape < 6 && offset % 4 == 0) {
        *value = shape < 3 ? grid->block[shape] : grid->grid[shape - 3];
        return true;
    }
    if (bank == 0)
        word = bytes_part(grid->arguments, offset - grid->arguments_offset, 4);
    if (bank == 4 && program_spend(recovery->flow->program, cubin_steps(&code->cubin))) {
        const struct bytes addresses = elf_section_named(&code->cubin.elf, ".nv.constant4").data;
        if (bytes_u64(addresses, offset / 8 * 8) != 0) /* The driver fills in some only on the GPU. */
            word = bytes_part(addresses, offset, 4);
    }
    *value = bytes_u32(word, 0);
    return word.size != 0;
}

static bool read_special(const struct recovery *recovery, uint64_t special, uint32_t *value) {
    if (special - SPECIAL_THREAD_X < 3)
        *value = recovery->lane->thread[special - SPECIAL_THREAD_X];
    else if (special - SPECIAL_BLOCK_X < 3)
        *value = recovery->warp->block[special - SPECIAL_BLOCK_X];
    else
        return false;
    return true;
}

/* These call each other, to a depth of MAX_DEPTH. NOLINTBEGIN(misc-no-recursion) */
static bool redo(struct attempt *attempt, const struct past *past, uint32_t number, uint32_t *value);

static bool value_of(struct attempt *attempt, const struct past *past, uint64_t number, uint32_t *value) {
    *value = number == PREDICATE_TRUE;
    if (number == REGISTER_ZERO || number == PREDICATE_TRUE)
        return true;
    if (number == past->known.number) {
        *value = !past->known.negated;
        return true;
    }
    if (number >= REGISTER_COUNT)
        return false;
    return (!register_set_has(&past->written, (uint32_t)number) &&
            read_saved(attempt->recovery, (uint32_t)number, value)) ||
           redo(attempt, past, (uint32_t)number, value);
}

static bool truth_of(struct attempt *attempt, const struct past *past, struct predicate predicate, bool *holds) {
    uint32_t value = 0;
    const bool known = value_of(attempt, past, predicate.number, &value);
    *holds = (value != 0) != predicate.negated;
    return known;
}

static bool operand_word(struct attempt *attempt, const struct past *past, const struct operand *operand, uint32_t word,
                         uint32_t *value) {
    switch (operand->kind) {
    case OPERAND_REGISTER:
        return value_of(attempt, past, operand->value + word, value);
    case OPERAND_CONSTANT:
        return read_constant(attempt->recovery, operand->bank, operand->value + 4 * (uint64_t)word, value);
    case OPERAND_SPECIAL:
        return read_special(attempt->recovery, operand->value, value);
    default:
        *value = (uint32_t)(word == 0 ? operand->value : operand->value >> 32);
        return true;
    }
}

static bool run(struct attempt *attempt, const struct past *past, const struct arithmetic *arithmetic, uint32_t number,
                uint32_t *value) {
    const uint32_t word = number - arithmetic->result;
    if (number != arithmetic->predicate && (word >= arithmetic->words || arithmetic->result == REGISTER_ZERO))
        return false;
    if (arithmetic->operation == OPERATION_MOVE)
        return operand_word(attempt, past, &arithmetic->operands[0], word, value);
    uint64_t operands[3];
    bool inputs[2];
    for (size_t i = 0; i < 3; i++) {
        uint32_t low = 0;
        uint32_t high = 0;
        /* The lower half of a result doesn't depend on the upper halves of its operands. */
        const bool needs_high = arithmetic->operands[i].wide && word != 0;
        if (!operand_word(attempt, past, &arithmetic->operands[i], 0, &low) ||
            (needs_high && !operand_word(attempt, past, &arithmetic->operands[i], 1, &high)) ||
            (i < 2 && !truth_of(attempt, past, arithmetic->inputs[i], &inputs[i])))
            return false;
        operands[i] = (uint64_t)high << 32 | low;
    }
    bool predicate = false;
    const uint64_t result = arithmetic_run(arithmetic, operands, inputs, &predicate);
    *value = number == arithmetic->predicate ? predicate : (uint32_t)(word == 0 ? result : result >> 32);
    return true;
}

static bool redo(struct attempt *attempt, const struct past *past, uint32_t number, uint32_t *value) {
    struct flow *flow = attempt->recovery->flow;
    struct past before = {.at = past->at};
    if (attempt->depth == MAX_DEPTH || ++attempt->redone > MAX_REDONE ||
        !flow_find_writer(flow, number, &before.at, &before.written))
        return false;
    before.known = register_set_has(&before.written, past->known.number) ? always : past->known;
    register_set_join(&before.written, &past->written);

    const struct instruction writer = flow_instruction(flow, before.at);
    struct arithmetic arithmetic;
    bool ran = false;
    attempt->depth++;
    bool known = truth_of(attempt, &before, instruction_guard(&writer), &ran);
    if (known && ran)
        known = arithmetic_decode(&writer, &arithmetic) && run(attempt, &before, &arithmetic, number, value);
    else if (known)
        known = redo(attempt, &before, number, value);
    attempt->depth--;
    return known;
}

struct origins {
    const struct recovery *recovery;
    struct predicate guard; /* That of the instruction whose operand is traced. */
    uint32_t *offsets;
    size_t count;
    unsigned followed;
};

/* Whether an operand reaches the result as a term of a sum, and not as a factor. */
static bool is_added(const struct arithmetic *arithmetic, size_t index) {
    const struct operand *factor = &arithmetic->operands[1];
    if (arithmetic->operands[index].negated)
        return false;
    switch (arithmetic->operation) {
    case OPERATION_MOVE:
    case OPERATION_ADD:
        return true;
    case OPERATION_MULTIPLY_ADD:
        return index == 2 || (arithmetic->words == 1 && factor->kind == OPERAND_IMMEDIATE && factor->value == 1);
    case OPERATION_SHIFT_ADD:
        return index == 1;
    default:
        return false;
    }
}

static void add_origins(struct origins *origins, uint32_t at, uint64_t number) {
    const struct recovery *recovery = origins->recovery;
    struct register_set written = {0};
    struct arithmetic arithmetic;
    if (++origins->followed > 4 * MAX_DEPTH || number >= FIRST_PREDICATE ||
        !flow_find_writer(recovery->flow, (uint32_t)number, &at, &written))
        return;
    const struct instruction writer = flow_instruction(recovery->flow, at);
    const struct predicate guard = instruction_guard(&writer);
    const bool ran = guard.number == PREDICATE_TRUE ||
                     (guard.number == origins->guard.number && guard.negated == origins->guard.negated);
    if (!ran || !arithmetic_decode(&writer, &arithmetic) || number - arithmetic.result >= arithmetic.words)
        return;
    const uint64_t word = number - arithmetic.result;
    for (size_t i = 0; i < 3; i++) {
        const struct operand *operand = &arithmetic.operands[i];
        const uint64_t offset = operand->value + 4 * word - recovery->grid->arguments_offset;
        if (is_added(&arithmetic, i) && operand->kind == OPERAND_REGISTER)
            add_origins(origins, at, operand->value + word);
        if (is_added(&arithmetic, i) && operand->kind == OPERAND_CONSTANT && operand->bank == 0 &&
            offset < recovery->grid->arguments.size && origins->count < RECOVERY_MAX_ORIGINS)
            origins->offsets[origins->count++] = (uint32_t)offset;
    }
}
/* NOLINTEND(misc-no-recursion) */

bool recover_register(const struct recovery *recovery, const struct past *past, uint32_t number, uint32_t *value) {
    return value_of(&(struct attempt){.recovery = recovery}, past, number, value);
}

bool recover_predicate(const struct recovery *recovery, const struct past *past, struct predicate predicate,
                       bool *holds) {
    return truth_of(&(struct attempt){.recovery = recovery}, past, predicate, holds);
}

bool recover_by_redoing(const struct recovery *recovery, const struct past *past, uint32_t number, uint32_t *value) {
    return number < REGISTER_COUNT && redo(&(struct attempt){.recovery = recovery}, past, number, value);
}

size_t recover_origins(const struct recovery *recovery, uint32_t at, uint32_t number,
                       uint32_t origins[RECOVERY_MAX_ORIGINS]) {
    const struct instruction user = flow_instruction(recovery->flow, at);
    struct origins found = {.recovery = recovery, .guard = instruction_guard(&user)};
    found.offsets = origins;
    add_origins(&found, at, number);
    return found.count;
}
