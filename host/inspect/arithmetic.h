/* Decodes and redoes the integer instructions that compilers make addresses with. Both functions are pure. */
#ifndef DEVLOG_INSPECT_ARITHMETIC_H
#define DEVLOG_INSPECT_ARITHMETIC_H

#include "inspect/instruction.h"

enum operation {
    OPERATION_MOVE,         /* a */
    OPERATION_ADD,          /* a + b + c + the carries */
    OPERATION_MULTIPLY_ADD, /* a * b + c + a carry */
    OPERATION_SHIFT_ADD,    /* a half of (c:a << shift), + b + a carry */
    OPERATION_SHIFT,        /* a half of c:a, shifted by b */
    OPERATION_LOGIC,        /* the truth table applied to each bit of a, b and c */
    OPERATION_COMPARE,      /* a compared with b, and combined with a predicate */
    OPERATION_SELECT        /* a if a predicate holds, or else b */
};

enum operand_kind { OPERAND_IMMEDIATE, OPERAND_REGISTER, OPERAND_CONSTANT, OPERAND_SPECIAL };

struct operand {
    enum operand_kind kind;
    uint64_t value; /* The number itself, a register's number, or an offset in a constant bank. */
    uint32_t bank;
    bool wide; /* It has 64 bits. */
    bool negated;
};

struct arithmetic {
    enum operation operation;
    uint32_t result;    /* The first register that it writes, or REGISTER_ZERO. */
    uint32_t words;     /* How many it writes. A move of constants may write four, and others at most two. */
    uint32_t predicate; /* The one that gets the carry or the comparison, or PREDICATE_TRUE. */
    struct operand operands[3];
    struct predicate inputs[2]; /* The carries, or the predicate of a comparison or a selection. */
    bool extended;              /* It adds carries, and negates an operand by inverting its bits. */
    bool is_signed;
    bool high;         /* It gives the upper half. */
    bool right;        /* It shifts to the right. */
    bool sign_extends; /* The sign of a stands for c. */
    uint32_t detail;   /* The shift, the longest shift, the truth table, or the comparison and how it is combined. */
};

/* Fails for an instruction, or a variant of one, that can't be redone. */
bool arithmetic_decode(const struct instruction *instruction, struct arithmetic *arithmetic);

/* Returns the result, from the values of the operands and of `inputs`. It sets `*predicate` as the instruction does. */
uint64_t arithmetic_run(const struct arithmetic *arithmetic, const uint64_t operands[3], const bool inputs[2],
                        bool *predicate);

#endif
