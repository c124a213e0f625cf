/* Recognises barriers and polling loops. */
#include "inspect/waits.h"

#include "inspect/opcodes.h"

#define MAX_LOOP_BYTES (UINT64_C(64) * INSTRUCTION_BYTES)
#define MAX_POLLS 2U
#define MAX_DEFERRED 32U
#define MAX_LOOK_BACK 1024U
#define STEPS 5000U

static const struct code *known_code(struct program *program, uint32_t sm, uint64_t pc) {
    return instruction_set_is_known(sm) ? program_code(program, pc, sm) : NULL;
}

/* A barrier lets a warp go on with arithmetic, and stops it at its next access or branch. */
static uint64_t barrier_before(const struct code *code, uint64_t pc) {
    for (uint64_t i = 1; i <= MAX_DEFERRED; i++) {
        const struct instruction instruction = code_instruction(code, pc - i * INSTRUCTION_BYTES);
        struct register_set written = {0};
        struct access access;
        if (instruction_is_barrier(&instruction))
            return pc - i * INSTRUCTION_BYTES;
        instruction_add_writes(&written, &instruction);
        const bool unknown = register_set_has(&written, REGISTER_ZERO);
        if (unknown || instruction_access(&instruction, &access) || instruction_is_convergence(&instruction) ||
            instruction_transfer(&instruction).control != CONTROL_NEXT)
            break;
    }
    return 0;
}

/* The loop runs from `head` to the branch at `end`. */
static uint64_t poll_of(const struct code *code, uint64_t head, uint64_t end) {
    uint64_t first = 0;
    unsigned polls = 0;
    for (uint64_t at = head; at != end; at += INSTRUCTION_BYTES) {
        const struct instruction instruction = code_instruction(code, at);
        const struct transfer transfer = instruction_transfer(&instruction);
        struct access access;
        if (instruction_is_barrier(&instruction) || transfer.control == CONTROL_CALL ||
            (transfer.control == CONTROL_BRANCH &&
             at + INSTRUCTION_BYTES + (uint64_t)transfer.distance - head <= at - head &&
             at + INSTRUCTION_BYTES + (uint64_t)transfer.distance != head))
            return 0; /* It does more than poll, or holds another loop. */
        if (instruction_access(&instruction, &access) && access.kind != ACCESS_STORE && access.space != SPACE_LOCAL) {
            first = first != 0 ? first : at;
            polls++;
        }
    }
    return polls == 0 ? end : polls <= MAX_POLLS ? first : 0;
}

static uint64_t poll_around(const struct code *code, uint64_t pc) {
    for (uint64_t ahead = 0; ahead < MAX_LOOP_BYTES; ahead += INSTRUCTION_BYTES) {
        const struct instruction instruction = code_instruction(code, pc + ahead);
        const struct transfer transfer = instruction_transfer(&instruction);
        const uint64_t size = 0 - (uint64_t)transfer.distance;
        if (transfer.control == CONTROL_BRANCH && size > ahead && size <= MAX_LOOP_BYTES &&
            size % INSTRUCTION_BYTES == 0)
            return poll_of(code, pc + ahead + INSTRUCTION_BYTES - size, pc + ahead);
    }
    return 0;
}

/* Whether the instruction at `pc` may be waiting for an earlier one's result. The search goes back through the code as
 * it is laid out, and ends once an earlier instruction has waited for each of the same scoreboards. */
static bool awaits_result(const struct code *code, uint64_t pc) {
    struct instruction instruction = code_instruction(code, pc);
    uint32_t pending = instruction_waits(&instruction);
    for (uint64_t i = 1; pending != 0 && i <= MAX_LOOK_BACK; i++) {
        instruction = code_instruction(code, pc - i * INSTRUCTION_BYTES);
        const bool is_quick = instruction_opcode(&instruction) == OP_LDC; /* A constant comes from a cache. */
        if (!is_quick && (instruction_signals(&instruction) & pending) != 0)
            return true;
        pending &= ~instruction_waits(&instruction);
    }
    return pending != 0;
}

struct wait wait_at(struct program *program, uint32_t sm, uint64_t pc) {
    const struct code *code = known_code(program, sm, pc);
    if (code == NULL || !program_spend(program, STEPS))
        return (struct wait){0};
    return (struct wait){barrier_before(code, pc), poll_around(code, pc), awaits_result(code, pc)};
}

bool waits_to_converge(struct program *program, uint32_t sm, uint64_t pc) {
    const struct code *code = known_code(program, sm, pc);
    if (code == NULL)
        return false;
    const struct instruction instruction = code_instruction(code, pc);
    return instruction_is_convergence(&instruction);
}
