/* Decodes accesses and branches, and says which registers an instruction writes. */
#include "inspect/instruction.h"

#include "inspect/opcodes.h"

/* What an opcode writes. Its result is named by the field at bit 16, and its predicates by those at bits 81 and 84. */
enum {
    ONE = 1, /* The low bits count the registers of the result. */
    TWO = 2,
    FOUR = 4,
    SIZED = 7, /* The size of the access gives the count. */
    NOTHING = 8,
    PREDICATE = 16,
    PREDICATES = 16 | 32,
    UNIFORM = 64, /* The result and the predicates are uniform. */
    WIDENED = 128 /* From sm_100 on, it has a 64-bit variant. */
};

/* An opcode that is not here is taken to write everything, so a gap costs an answer and never gives a wrong one. */
static const uint8_t results[512] = {
    [OP_MOV] = ONE | WIDENED,
    [OP_P2R] = ONE,
    [OP_CS2R] = TWO,
    [OP_VOTE] = ONE | PREDICATE,
    [OP_SEL] = ONE | WIDENED,
    [OP_FSEL] = ONE,
    [OP_FMNMX] = ONE,
    [OP_FSET] = ONE,
    [OP_FSETP] = PREDICATES,
    [OP_ISETP] = PREDICATES,
    [OP_IADD3] = ONE | PREDICATES,
    [OP_LEA] = ONE | PREDICATE,
    [OP_LOP3] = ONE | PREDICATE,
    [OP_IABS] = ONE,
    [OP_PRMT] = ONE,
    [OP_IMNMX] = ONE | WIDENED,
    [OP_SHF] = ONE,
    [OP_SGXT] = ONE,
    [OP_BMSK] = ONE,
    [OP_PLOP3] = PREDICATES,
    [OP_FMUL] = ONE,
    [OP_FADD] = ONE,
    [OP_FFMA] = ONE,
    [OP_IMAD] = ONE,
    [OP_IMAD_WIDE] = TWO | PREDICATE,
    [OP_IDP] = ONE,
    [OP_IMAD_HI] = ONE | PREDICATE,
    [OP_DMUL] = TWO,
    [OP_DADD] = TWO,
    [OP_DSETP] = PREDICATES,
    [OP_DFMA] = TWO,
    [OP_HADD2] = ONE,
    [OP_HFMA2] = ONE,
    [OP_HMUL2] = ONE,
    [OP_HSETP2] = PREDICATES,
    [OP_IADD] = ONE | WIDENED,
    [OP_VIADD] = ONE,
    [OP_LDSM] = FOUR,
    [OP_HMMA] = FOUR,
    [OP_F2FP] = ONE,
    [OP_I2FP] = ONE,
    [OP_VIADDMNMX] = ONE,
    [OP_VIMNMX] = ONE | PREDICATES,
    [OP_UMOV] = UNIFORM | ONE | WIDENED,
    [OP_VOTEU] = UNIFORM | ONE | PREDICATE,
    [OP_USEL] = UNIFORM | ONE | WIDENED,
    [OP_UISETP] = UNIFORM | PREDICATES,
    [OP_UIADD3] = UNIFORM | ONE | PREDICATES,
    [OP_ULEA] = UNIFORM | ONE | PREDICATE,
    [OP_ULOP3] = UNIFORM | ONE | PREDICATE,
    [OP_UPRMT] = UNIFORM | ONE,
    [OP_UIADD3_64] = UNIFORM | TWO | PREDICATES,
    [OP_USHF] = UNIFORM | ONE,
    [OP_UBMSK] = UNIFORM | ONE,
    [OP_UPLOP3] = UNIFORM | PREDICATES,
    [OP_UIMAD] = UNIFORM | ONE,
    [OP_UIMAD_WIDE] = UNIFORM | TWO | PREDICATE,
    [OP_ULDC] = UNIFORM | SIZED,
    [OP_UFLO] = UNIFORM | ONE | PREDICATE,
    [OP_UPOPC] = UNIFORM | ONE,
    [OP_FLO] = ONE | PREDICATE,
    [OP_BREV] = ONE,
    [OP_FCHK] = PREDICATE,
    [OP_F2F] = ONE,
    [OP_F2I] = ONE,
    [OP_I2F] = ONE,
    [OP_FRND] = ONE,
    [OP_MUFU] = ONE,
    [OP_POPC] = ONE,
    [OP_F2F_64] = TWO,
    [OP_F2I_64] = TWO,
    [OP_I2F_64] = TWO,
    [OP_NOP] = NOTHING,
    [OP_S2R] = ONE,
    [OP_DEPBAR] = NOTHING,
    [OP_ENDCOLLECTIVE] = NOTHING,
    [OP_BAR] = NOTHING,
    [OP_BSYNC] = NOTHING,
    [OP_BREAK] = NOTHING,
    [OP_BSSY] = NOTHING,
    [OP_YIELD] = NOTHING,
    [OP_BRA] = NOTHING,
    [OP_WARPSYNC] = NOTHING,
    [OP_EXIT] = NOTHING,
    [OP_LEPC] = TWO,
    [OP_RET] = NOTHING,
    [OP_BMOV_FROM] = ONE,
    [OP_BMOV_TO] = NOTHING,
    [OP_BPT] = NOTHING,
    [OP_NANOSLEEP] = NOTHING,
    [OP_LD] = SIZED,
    [OP_LDG] = SIZED | PREDICATE,
    [OP_LDC] = SIZED,
    [OP_LDL] = SIZED,
    [OP_LDS] = SIZED,
    [OP_ST] = NOTHING,
    [OP_STG] = NOTHING,
    [OP_STL] = NOTHING,
    [OP_STS] = NOTHING,
    [OP_SHFL] = ONE | PREDICATE,
    [OP_ATOM] = SIZED | PREDICATE,
    [OP_ATOM_CAS] = SIZED | PREDICATE,
    [OP_ATOMS] = SIZED,
    [OP_ATOMS_CAS] = SIZED | PREDICATE,
    [OP_RED] = NOTHING,
    [OP_CCTL] = NOTHING,
    [OP_MEMBAR] = NOTHING,
    [OP_ATOM_FLOAT] = SIZED | PREDICATE,
    [OP_ATOMG_FLOAT] = SIZED | PREDICATE,
    [OP_RED_FLOAT] = NOTHING,
    [OP_ATOMG] = SIZED | PREDICATE,
    [OP_ATOMG_CAS] = SIZED | PREDICATE,
    [OP_QSPC] = ONE | PREDICATE,
    [OP_ERRBAR] = NOTHING,
    [OP_LDCU] = UNIFORM | SIZED,
    [OP_LDGSTS] = NOTHING,
    [OP_LDGDEPBAR] = NOTHING,
    [OP_S2UR] = UNIFORM | ONE,
    [OP_REDUX] = UNIFORM | ONE,
    [OP_R2UR] = UNIFORM | ONE,
};

static const struct {
    uint8_t kind;
    uint8_t space;
} accesses[512] = {
    [OP_LD] = {ACCESS_LOAD, SPACE_GENERIC},           [OP_LDG] = {ACCESS_LOAD, SPACE_GLOBAL},
    [OP_LDGSTS] = {ACCESS_LOAD, SPACE_GLOBAL},        [OP_LDL] = {ACCESS_LOAD, SPACE_LOCAL},
    [OP_LDS] = {ACCESS_LOAD, SPACE_SHARED},           [OP_LDSM] = {ACCESS_LOAD, SPACE_SHARED},
    [OP_ST] = {ACCESS_STORE, SPACE_GENERIC},          [OP_STG] = {ACCESS_STORE, SPACE_GLOBAL},
    [OP_STL] = {ACCESS_STORE, SPACE_LOCAL},           [OP_STS] = {ACCESS_STORE, SPACE_SHARED},
    [OP_ATOM] = {ACCESS_ATOMIC, SPACE_GENERIC},       [OP_ATOM_CAS] = {ACCESS_ATOMIC, SPACE_GENERIC},
    [OP_ATOM_FLOAT] = {ACCESS_ATOMIC, SPACE_GENERIC}, [OP_ATOMS] = {ACCESS_ATOMIC, SPACE_SHARED},
    [OP_ATOMS_CAS] = {ACCESS_ATOMIC, SPACE_SHARED},   [OP_ATOMG] = {ACCESS_ATOMIC, SPACE_GLOBAL},
    [OP_ATOMG_CAS] = {ACCESS_ATOMIC, SPACE_GLOBAL},   [OP_ATOMG_FLOAT] = {ACCESS_ATOMIC, SPACE_GLOBAL},
    [OP_RED] = {ACCESS_ATOMIC, SPACE_GLOBAL},         [OP_RED_FLOAT] = {ACCESS_ATOMIC, SPACE_GLOBAL},
};

bool instruction_set_is_known(uint32_t sm) {
    return sm / 10 == 8 || sm == 90 || sm / 10 == 10 || sm / 10 == 12;
}

struct instruction instruction_at(struct bytes code, uint64_t index, uint32_t sm) {
    const uint64_t at = index * INSTRUCTION_BYTES;
    return (struct instruction){{bytes_u64(code, at), bytes_u64(code, at + 8)}, sm};
}

static int32_t signed_field(const struct instruction *instruction, unsigned first, unsigned count) {
    const int64_t sign = INT64_C(1) << (count - 1);
    return (int32_t)(((int64_t)instruction_field(instruction, first, count) ^ sign) - sign);
}

uint32_t instruction_uniform_register(const struct instruction *instruction, unsigned first) {
    const unsigned width = instruction->sm >= 100 ? 8 : 6;
    const uint32_t number = instruction_field(instruction, first, width);
    return number == (1U << width) - 1 ? REGISTER_ZERO : FIRST_UNIFORM + number;
}

struct predicate instruction_predicate(const struct instruction *instruction, unsigned first, bool uniform) {
    const uint32_t number = instruction_field(instruction, first, 3);
    return (struct predicate){(uniform && number != 7 ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE) + number,
                              instruction_flag(instruction, first + 3)};
}

bool instruction_is_uniform(const struct instruction *instruction) {
    const uint32_t opcode = instruction_opcode(instruction);
    return (results[opcode] & UNIFORM) != 0 && opcode != OP_R2UR && opcode != OP_REDUX && opcode != OP_VOTEU;
}

struct predicate instruction_guard(const struct instruction *instruction) {
    return instruction_predicate(instruction, 12, instruction_is_uniform(instruction));
}

uint32_t instruction_signals(const struct instruction *instruction) {
    return 1U << instruction_field(instruction, 110, 3) & 0x3fU;
}

uint32_t instruction_waits(const struct instruction *instruction) {
    return instruction_field(instruction, 116, 6);
}

bool instruction_is_convergence(const struct instruction *instruction) {
    return instruction_opcode(instruction) == OP_BSYNC || instruction_opcode(instruction) == OP_WARPSYNC;
}

bool instruction_is_trap(const struct instruction *instruction) {
    return instruction_opcode(instruction) == OP_BPT;
}

bool instruction_is_barrier(const struct instruction *instruction) {
    enum { MODE_SYNC = 0, MODE_REDUCE = 2 };
    const uint32_t mode = instruction_field(instruction, 77, 2);
    return instruction_opcode(instruction) == OP_BAR && (mode == MODE_SYNC || mode == MODE_REDUCE);
}

/* Returns the size of an access or of a constant, or 0 if it is unknown. */
static uint32_t access_bytes(const struct instruction *instruction) {
    static const uint8_t plain[8] = {1, 1, 2, 2, 4, 8, 16, 0};
    static const uint8_t copies[4] = {4, 8, 16, 0};
    static const uint8_t atomics[8] = {4, 4, 8, 4, 4, 8, 8, 0};
    static const uint8_t floats[16] = {4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8};
    const uint32_t opcode = instruction_opcode(instruction);
    const uint32_t size = instruction_field(instruction, 73, 3);
    if (opcode == OP_LDSM)
        return 16;
    if (opcode == OP_LDGSTS && instruction->sm >= 100)
        return copies[size / 2 % 4];
    if (opcode == OP_ATOM_FLOAT || opcode == OP_ATOMG_FLOAT || opcode == OP_RED_FLOAT)
        return floats[instruction_field(instruction, 73, 4)];
    return accesses[opcode].kind == ACCESS_ATOMIC ? atomics[size] : plain[size];
}

/* In a form with a uniform register, that register is either a part of the address or a descriptor for the cache. */
static void read_global_address(const struct instruction *instruction, struct access *access) {
    const uint32_t opcode = instruction_opcode(instruction);
    const bool blackwell = instruction->sm >= 100;
    const bool is_reduction = opcode == OP_RED || opcode == OP_RED_FLOAT;
    if (!instruction_flag(instruction, 91)) {
        access->wide_base = instruction_flag(instruction, 72);
        if (opcode == OP_LD || opcode == OP_ST)
            access->offset = signed_field(instruction, 32, 32);
        return;
    }
    unsigned wide_bit = 90;
    unsigned descriptor_bit = 76;
    if (opcode == OP_LDGSTS) {
        wide_bit = blackwell ? 83 : 70;
    } else if (is_reduction) {
        descriptor_bit = blackwell ? 81 : 71;
    } else if (access->kind == ACCESS_ATOMIC) {
        wide_bit = blackwell ? 63 : 70;
        descriptor_bit = !blackwell ? 71 : opcode == OP_ATOM_FLOAT || opcode == OP_ATOMG_FLOAT ? 90 : 76;
        access->offset = signed_field(instruction, 40, blackwell ? 23 : 24);
    }
    const bool is_descriptor = instruction_flag(instruction, descriptor_bit);
    access->wide_base = is_descriptor || instruction_flag(instruction, wide_bit);
    if (!is_descriptor)
        access->uniform = instruction_uniform_register(instruction, opcode == OP_LD || opcode == OP_LDG ? 32 : 64);
}

bool instruction_access(const struct instruction *instruction, struct access *access) {
    const uint32_t opcode = instruction_opcode(instruction);
    if (accesses[opcode].kind == ACCESS_NONE)
        return false;
    *access = (struct access){.kind = accesses[opcode].kind,
                              .space = accesses[opcode].space,
                              .bytes = access_bytes(instruction),
                              .base = instruction_field(instruction, 24, 8),
                              .scale = 1,
                              .uniform = REGISTER_ZERO,
                              .offset = signed_field(instruction, 40, 24),
                              .enabled = {PREDICATE_TRUE, false}};
    if (access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC)
        read_global_address(instruction, access);
    else if (instruction_flag(instruction, 91))
        access->uniform = instruction_uniform_register(instruction, access->kind == ACCESS_LOAD ? 32 : 64);

    static const uint8_t scales[4] = {1, 4, 8, 16};
    if (access->space == SPACE_SHARED && opcode != OP_LDSM)
        access->scale = scales[instruction_field(instruction, 78, 2)];
    if (opcode == OP_LDG || opcode == OP_LD) /* This field counts down from the true predicate. */
        access->enabled = (struct predicate){PREDICATE_TRUE - instruction_field(instruction, 64, 3),
                                             instruction_flag(instruction, 67)};
    if (opcode == OP_LDGSTS) {
        access->is_copy = true;
        access->partial = instruction_flag(instruction, 82);
        access->offset = signed_field(instruction, 32, 12);
        access->enabled = instruction_predicate(instruction, 87, false);
    }
    return true;
}

static int64_t branch_distance(const struct instruction *instruction) {
    if (instruction->sm < 90)
        return (int64_t)signed_field(instruction, 34, 32) * 4;
    return ((int64_t)signed_field(instruction, 34, 32) * 256 + instruction_field(instruction, 16, 8)) * 4;
}

struct transfer instruction_transfer(const struct instruction *instruction) {
    /* A transfer is certain only if its guard and its second predicate are both true. */
    const bool guarded = instruction_field(instruction, 12, 4) != 7 || instruction_field(instruction, 87, 4) != 7;
    switch (instruction_opcode(instruction)) {
    case OP_BRA: {
        const bool tests_warp = instruction_field(instruction, 32, 2) != 0 || instruction_flag(instruction, 91);
        return (struct transfer){CONTROL_BRANCH, guarded || tests_warp, true, branch_distance(instruction)};
    }
    case OP_WARPSYNC:
        if (instruction->sm >= 90 && instruction_flag(instruction, 86)) /* It begins a collective region. */
            return (struct transfer){CONTROL_BRANCH, true, true, branch_distance(instruction)};
        return (struct transfer){.control = CONTROL_NEXT};
    case OP_CALL_REL:
        return (struct transfer){CONTROL_CALL, true, instruction_form(instruction) == 4, branch_distance(instruction)};
    case OP_CALL_ABS:
        return (struct transfer){.control = CONTROL_CALL, .conditional = true};
    case OP_RET:
        return (struct transfer){.control = CONTROL_RETURN, .conditional = guarded};
    case OP_EXIT:
        return (struct transfer){.control = CONTROL_EXIT, .conditional = guarded};
    case OP_BRX:
    case OP_BRXU:
    case OP_JMP:
    case OP_JMX:
    case OP_JMXU:
        return (struct transfer){.control = CONTROL_INDIRECT, .conditional = true};
    default:
        return (struct transfer){.control = CONTROL_NEXT};
    }
}

static void add_registers(struct register_set *set, uint32_t first, uint32_t count) {
    if (first == REGISTER_ZERO || first == PREDICATE_TRUE)
        return;
    for (uint32_t number = first; number < first + count && number != REGISTER_ZERO; number++)
        set->words[number / 64] |= UINT64_C(1) << number % 64;
}

static uint32_t result_registers(const struct instruction *instruction, uint32_t result) {
    if ((result & SIZED) == SIZED) {
        const uint32_t bytes = access_bytes(instruction);
        return bytes == 0 ? 8 : (bytes + 3) / 4;
    }
    /* A pair of registers starts at an even one. */
    if ((result & WIDENED) != 0 && instruction->sm >= 100 && !instruction_flag(instruction, 16)) {
        const uint32_t opcode = instruction_opcode(instruction) & ~OPCODE_UNIFORM;
        if (opcode == OP_MOV)
            return instruction_form(instruction) == 2 || instruction_flag(instruction, 80) ? 2 : 1;
        return opcode != OP_IADD || instruction_flag(instruction, 73) ? 2 : 1;
    }
    return result & SIZED;
}

void instruction_add_writes(struct register_set *set, const struct instruction *instruction) {
    const uint32_t opcode = instruction_opcode(instruction);
    uint32_t result = results[opcode];
    if (result == 0) {
        memset(set, 0xff, sizeof *set);
        return;
    }
    if (instruction->sm >= 100 && (opcode == OP_IADD || opcode == OP_IMNMX))
        result |= opcode == OP_IADD ? PREDICATE : PREDICATES;
    const bool uniform = (result & UNIFORM) != 0;
    add_registers(set, uniform ? instruction_uniform_register(instruction, 16) : instruction_field(instruction, 16, 8),
                  result_registers(instruction, result));
    if ((result & PREDICATE) != 0 || opcode == OP_R2UR)
        add_registers(set, instruction_predicate(instruction, 81, uniform && opcode != OP_R2UR).number, 1);
    /* nvdisasm shows a copy that fills with zeroes as writing its predicate. */
    if (opcode == OP_LDGSTS && instruction_flag(instruction, 82))
        add_registers(set, instruction_predicate(instruction, 87, false).number, 1);
    if ((result & PREDICATES) == PREDICATES)
        add_registers(set, instruction_predicate(instruction, 84, uniform).number, 1);
}
