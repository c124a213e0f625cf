/* Decodes the operands of integer instructions, and computes their results. */
#include "inspect/arithmetic.h"

#include "inspect/opcodes.h"

/* The second and third operands share two fields. The one at bit 32 can hold any kind of operand, and the one at bit 64
 * only a register. The form says what the first of those holds, and which operand that is. */
enum form {
    FORM_REGISTERS = 1,
    FORM_THIRD_IMMEDIATE = 2,
    FORM_THIRD_CONSTANT = 3,
    FORM_IMMEDIATE = 4,
    FORM_CONSTANT = 5,
    FORM_UNIFORM = 6,
    FORM_THIRD_UNIFORM = 7
};

enum { COMBINE_AND, COMBINE_OR, COMBINE_XOR };

static const struct predicate never = {PREDICATE_TRUE, true};

static struct operand register_operand(const struct instruction *instruction, unsigned first, bool uniform) {
    const uint32_t number =
        uniform ? instruction_uniform_register(instruction, first) : instruction_field(instruction, first, 8);
    return number == REGISTER_ZERO ? (struct operand){0} : (struct operand){.kind = OPERAND_REGISTER, .value = number};
}

static struct operand constant_operand(const struct instruction *instruction, unsigned first) {
    return (struct operand){.kind = OPERAND_CONSTANT,
                            .value = instruction_field(instruction, first, 54 - first),
                            .bank = instruction_field(instruction, 54, 5)};
}

static bool read_operands(const struct instruction *instruction, struct operand operands[3], bool may_negate) {
    const bool uniform = instruction_is_uniform(instruction);
    const uint32_t form = instruction_form(instruction);
    struct operand any = register_operand(instruction, 32, uniform || form >= FORM_UNIFORM);
    struct operand plain = register_operand(instruction, 64, uniform);
    if (form == FORM_CONSTANT || form == FORM_THIRD_CONSTANT) {
        if (instruction_flag(instruction, 91)) /* A uniform register names the bank. */
            return false;
        any = constant_operand(instruction, 38);
    }
    any.negated = may_negate && instruction_flag(instruction, 63);
    plain.negated = may_negate && instruction_flag(instruction, 75);
    if (form == FORM_IMMEDIATE || form == FORM_THIRD_IMMEDIATE)
        any = (struct operand){.value = instruction_field(instruction, 32, 32)};
    const bool third = form == FORM_THIRD_IMMEDIATE || form == FORM_THIRD_CONSTANT || form == FORM_THIRD_UNIFORM;
    operands[0] = register_operand(instruction, 24, uniform);
    operands[1] = third ? plain : any;
    operands[2] = third ? any : plain;
    return form != 0;
}

static void widen(struct operand *operand) {
    operand->wide = true;
    if (operand->kind == OPERAND_IMMEDIATE)
        operand->value = (operand->value ^ 0x80000000U) - 0x80000000U;
}

static void read_carries(const struct instruction *instruction, struct arithmetic *out, bool has_carry_out) {
    const bool uniform = instruction_is_uniform(instruction);
    out->extended = instruction_flag(instruction, 74);
    if (out->extended)
        out->inputs[0] = instruction_predicate(instruction, 87, uniform);
    if (has_carry_out)
        out->predicate = instruction_predicate(instruction, 81, uniform).number;
}

static bool decode_move(const struct instruction *instruction, struct arithmetic *out) {
    struct operand all[3];
    if (!read_operands(instruction, all, false))
        return false;
    const bool is_long = instruction_form(instruction) == FORM_THIRD_IMMEDIATE;
    out->operands[0] = all[1];
    if (is_long)
        out->operands[0] = (struct operand){.value = instruction->bits[0] >> 24 | instruction->bits[1] << 40};
    out->operands[0].wide = is_long || (instruction->sm >= 100 && instruction_flag(instruction, 80));
    out->words = out->operands[0].wide ? 2 : 1;
    return is_long || instruction_is_uniform(instruction) || instruction_field(instruction, 72, 4) == 0xf;
}

static bool decode_constant(const struct instruction *instruction, struct arithmetic *out) {
    enum { SIZE_32 = 4, SIZE_128 = 6 };
    const uint32_t opcode = instruction_opcode(instruction);
    const uint32_t size = instruction_field(instruction, 73, 3);
    if (size < SIZE_32 || size > SIZE_128)
        return false;
    out->operands[0] = constant_operand(instruction, opcode == OP_LDCU ? 37 : 38);
    out->words = 1U << (size - SIZE_32);
    if (opcode == OP_LDCU)
        return instruction_form(instruction) == 3 && instruction_uniform_register(instruction, 24) == REGISTER_ZERO;
    return !instruction_flag(instruction, 91) &&
           (opcode == OP_ULDC || instruction_field(instruction, 24, 8) == REGISTER_ZERO);
}

/* Compilers also load a number with a half-precision -0 * 0 + number. That keeps every value but a NaN and -0. */
static bool decode_half_move(const struct instruction *instruction, struct arithmetic *out) {
    const uint32_t number = instruction_field(instruction, 32, 32);
    out->operands[0].value = number;
    for (unsigned shift = 0; shift < 32; shift += 16)
        if ((number >> shift & 0xffffU) > 0x7c00)
            return false;
    return instruction_form(instruction) == FORM_THIRD_IMMEDIATE &&
           instruction_field(instruction, 24, 8) == REGISTER_ZERO && instruction_field(instruction, 64, 24) == 0x1ff;
}

static bool decode_add(const struct instruction *instruction, struct arithmetic *out, uint32_t opcode) {
    const bool uniform = instruction_is_uniform(instruction);
    const bool has_third = opcode == OP_IADD3 || uniform;
    out->operation = OPERATION_ADD;
    if (!read_operands(instruction, out->operands, true))
        return false;
    out->operands[0].negated = instruction_flag(instruction, 72);
    if (!has_third)
        out->operands[2] = (struct operand){0};
    if (opcode == OP_VIADD)
        return instruction_field(instruction, 72, 16) == 0;
    if (opcode == (OP_UIADD3_64 & ~OPCODE_UNIFORM) || (opcode == OP_IADD && instruction_flag(instruction, 73))) {
        out->words = 2;
        for (size_t i = 0; i < 3; i++)
            widen(&out->operands[i]);
        return !instruction_flag(instruction, 74);
    }
    /* With two carries out, it isn't known which gets what. */
    read_carries(instruction, out, !has_third || instruction_field(instruction, 84, 3) == 7);
    if (out->extended && has_third)
        out->inputs[1] = instruction_predicate(instruction, 77, uniform);
    return true;
}

static bool decode_multiply(const struct instruction *instruction, struct arithmetic *out, bool wide) {
    out->operation = OPERATION_MULTIPLY_ADD;
    out->is_signed = instruction_flag(instruction, 73);
    read_carries(instruction, out, false);
    if (!read_operands(instruction, out->operands, true))
        return false;
    if (wide) {
        out->words = 2;
        out->operands[2].wide = true;
    }
    return !out->operands[1].negated && !(wide && instruction_form(instruction) == FORM_THIRD_IMMEDIATE);
}

static bool decode_shift_add(const struct instruction *instruction, struct arithmetic *out) {
    out->operation = OPERATION_SHIFT_ADD;
    out->sign_extends = instruction_flag(instruction, 73);
    out->high = instruction_flag(instruction, 80);
    out->detail = instruction_field(instruction, 75, 5);
    read_carries(instruction, out, true);
    const uint32_t form = instruction_form(instruction);
    if (!read_operands(instruction, out->operands, false))
        return false;
    if (!out->high || out->sign_extends)
        out->operands[2] = (struct operand){0};
    const bool has_immediate = form == FORM_IMMEDIATE || form == FORM_THIRD_IMMEDIATE;
    return !instruction_flag(instruction, 72) && (has_immediate || !instruction_flag(instruction, 63));
}

static bool decode_shift(const struct instruction *instruction, struct arithmetic *out) {
    out->operation = OPERATION_SHIFT;
    out->is_signed = !instruction_flag(instruction, 73);
    out->detail = instruction_flag(instruction, 74) ? 32 : 64;
    out->right = instruction_flag(instruction, 76);
    out->high = instruction_flag(instruction, 80);
    return read_operands(instruction, out->operands, false) && !instruction_flag(instruction, 75);
}

static bool decode_compare(const struct instruction *instruction, struct arithmetic *out) {
    const bool uniform = instruction_is_uniform(instruction);
    out->operation = OPERATION_COMPARE;
    out->result = REGISTER_ZERO;
    out->words = 0;
    out->predicate = instruction_predicate(instruction, 81, uniform).number;
    out->inputs[0] = instruction_predicate(instruction, 87, uniform);
    out->is_signed = instruction_flag(instruction, 73);
    out->detail = instruction_field(instruction, 74, 5);
    const bool has_operands = read_operands(instruction, out->operands, false);
    out->operands[2] = (struct operand){0};
    return has_operands && !instruction_flag(instruction, 72) && !instruction_flag(instruction, 80);
}

/* The 64-bit variant, which is not redone, has forms of its own. */
static bool decode_select(const struct instruction *instruction, struct arithmetic *out) {
    out->operation = OPERATION_SELECT;
    out->inputs[0] = instruction_predicate(instruction, 87, instruction_is_uniform(instruction));
    const bool has_operands = read_operands(instruction, out->operands, false);
    const uint32_t form = instruction_form(instruction);
    out->operands[2] = (struct operand){0};
    return has_operands && form != FORM_THIRD_IMMEDIATE && form != FORM_THIRD_CONSTANT && form != FORM_THIRD_UNIFORM &&
           instruction_field(instruction, 64, 23) == 0;
}

bool arithmetic_decode(const struct instruction *instruction, struct arithmetic *out) {
    const bool uniform = instruction_is_uniform(instruction);
    uint32_t opcode = instruction_opcode(instruction);
    *out = (struct arithmetic){.result = uniform ? instruction_uniform_register(instruction, 16)
                                                 : instruction_field(instruction, 16, 8),
                               .words = 1,
                               .predicate = PREDICATE_TRUE,
                               .inputs = {never, never}};
    if (opcode == OP_LDC || opcode == OP_ULDC || opcode == OP_LDCU)
        return decode_constant(instruction, out);
    if (opcode == OP_S2R || opcode == OP_S2UR) {
        out->operands[0] = (struct operand){.kind = OPERAND_SPECIAL, .value = instruction_field(instruction, 72, 8)};
        return true;
    }
    if (opcode == (instruction->sm >= 100 ? OP_HFMA2 : OP_IADD))
        return decode_half_move(instruction, out);
    if (opcode == OP_UIADD3_64)
        return decode_add(instruction, out, opcode & ~OPCODE_UNIFORM);
    opcode &= uniform ? ~OPCODE_UNIFORM : ~0U;
    switch (opcode) {
    case OP_MOV:
        return decode_move(instruction, out);
    case OP_IADD3:
    case OP_IADD:
    case OP_VIADD:
        return decode_add(instruction, out, opcode);
    case OP_IMAD:
    case OP_IMAD_WIDE:
        return decode_multiply(instruction, out, opcode == OP_IMAD_WIDE);
    case OP_LEA:
        return decode_shift_add(instruction, out);
    case OP_SHF:
        return decode_shift(instruction, out);
    case OP_ISETP:
        return decode_compare(instruction, out);
    case OP_SEL:
        return decode_select(instruction, out);
    case OP_LOP3:
        out->operation = OPERATION_LOGIC;
        out->detail = instruction_field(instruction, 72, 8);
        return read_operands(instruction, out->operands, false);
    default:
        return false;
    }
}

static uint64_t extend(uint64_t word, bool is_signed) {
    return is_signed ? (word ^ 0x80000000U) - 0x80000000U : word;
}

/* The negative of a 32-bit zero is 2^32 here, so that a subtraction gives the carry that the hardware's does. */
static uint64_t term(const struct arithmetic *arithmetic, const uint64_t values[3], size_t index) {
    const struct operand *operand = &arithmetic->operands[index];
    if (!operand->negated)
        return values[index];
    return (values[index] ^ (operand->wide ? UINT64_MAX : UINT32_MAX)) + !arithmetic->extended;
}

static uint32_t run_shift(const struct arithmetic *arithmetic, uint64_t pair, uint64_t count) {
    const uint64_t fill = arithmetic->right && arithmetic->is_signed && pair >> 63 != 0 ? UINT64_MAX : 0;
    count = count < arithmetic->detail ? count : arithmetic->detail;
    if (count == 64)
        return (uint32_t)fill;
    pair = arithmetic->right ? ((pair ^ fill) >> count) ^ fill : pair << count;
    return (uint32_t)(arithmetic->high ? pair >> 32 : pair);
}

static uint64_t run_logic(uint32_t table, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if ((table >> row & 1U) != 0)
            result |= ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
    return result;
}

/* The comparison has a bit for each of less, equal and greater. */
static bool run_compare(const struct arithmetic *arithmetic, uint64_t a, uint64_t b, bool other) {
    const uint64_t sign = arithmetic->is_signed ? 0x80000000U : 0;
    const unsigned order = (unsigned)((a ^ sign) >= (b ^ sign)) + (unsigned)((a ^ sign) > (b ^ sign));
    const bool holds = (arithmetic->detail >> (2 + order) & 1U) != 0;
    switch (arithmetic->detail & 3U) {
    case COMBINE_AND:
        return holds && other;
    case COMBINE_OR:
        return holds || other;
    default:
        return holds != other;
    }
}

uint64_t arithmetic_run(const struct arithmetic *arithmetic, const uint64_t operands[3], const bool inputs[2],
                        bool *predicate) {
    const uint64_t a = term(arithmetic, operands, 0);
    const uint64_t b = term(arithmetic, operands, 1);
    const uint64_t c = term(arithmetic, operands, 2);
    const uint64_t carries = (uint64_t)inputs[0] + inputs[1];
    uint64_t result = a;
    switch (arithmetic->operation) {
    case OPERATION_MOVE:
        break;
    case OPERATION_ADD:
        result = a + b + c + carries;
        break;
    case OPERATION_MULTIPLY_ADD:
        result = extend(a, arithmetic->is_signed) * extend(b, arithmetic->is_signed) + c + carries;
        break;
    case OPERATION_SHIFT_ADD:
        result = (arithmetic->sign_extends ? extend(a, true) : c << 32 | a) << arithmetic->detail;
        result = (arithmetic->high ? result >> 32 : result & UINT32_MAX) + b + carries;
        break;
    case OPERATION_SHIFT:
        result = run_shift(arithmetic, c << 32 | a, b);
        break;
    case OPERATION_LOGIC:
        result = run_logic(arithmetic->detail, a, b, c);
        break;
    case OPERATION_SELECT:
        result = inputs[0] ? a : b;
        break;
    case OPERATION_COMPARE:
        *predicate = run_compare(arithmetic, a, b, inputs[0]);
        return 0;
    }
    *predicate = (result >> 32 & 1U) != 0;
    return arithmetic->words == 1 ? result & UINT32_MAX : result;
}
