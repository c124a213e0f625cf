/* Decodes the GPU's machine code just far enough to trace an address: accesses, branches, and the registers written.
 *
 * NVIDIA doesn't document the encoding. The tests compare all of this with nvdisasm. Every function here is pure. */
#ifndef DEVLOG_INSPECT_INSTRUCTION_H
#define DEVLOG_INSPECT_INSTRUCTION_H

#include "inspect/elf_file.h"
#include "inspect/inspection.h"

#define INSTRUCTION_BYTES 16U

/* Registers of all four kinds have numbers in one range. */
enum {
    REGISTER_STACK_POINTER = 1,
    REGISTER_ZERO = 255, /* This also stands for the uniform zero register, and for no register. */
    FIRST_UNIFORM = 256,
    FIRST_PREDICATE = 512,
    PREDICATE_TRUE = 519, /* This also stands for the uniform true predicate. */
    FIRST_UNIFORM_PREDICATE = 520,
    REGISTER_COUNT = 528
};

struct instruction {
    uint64_t bits[2];
    uint32_t sm; /* 90 for sm_90. */
};

struct predicate {
    uint32_t number;
    bool negated;
};

struct register_set {
    uint64_t words[(REGISTER_COUNT + 63) / 64];
};

/* The address is `base` times `scale`, plus `uniform`, plus `offset`. */
struct access {
    enum access_kind kind;
    enum memory_space space;
    uint32_t bytes; /* This is 0 if it is unknown. */
    uint32_t base;
    bool wide_base; /* The register after `base` has the upper half. */
    uint32_t scale;
    uint32_t uniform; /* For global and generic addresses, the register after it has the upper half. */
    int32_t offset;
    struct predicate enabled; /* A lane makes no access unless both this and the instruction's guard hold. */
    bool is_copy;             /* It copies to shared memory, at a second address that is not decoded. */
    bool partial;             /* Each lane may copy fewer bytes, or none. */
};

enum control {
    CONTROL_NEXT,
    CONTROL_BRANCH, /* The only kind that always has a target. */
    CONTROL_CALL,
    CONTROL_RETURN,
    CONTROL_EXIT,
    CONTROL_INDIRECT /* It jumps to an address that is computed. */
};

struct transfer {
    enum control control;
    bool conditional; /* The next instruction may run instead. */
    bool has_target;
    int64_t distance; /* The target, in bytes from the next instruction. */
};

/* Whether the encoding of an architecture is known. No other function here may be trusted where it isn't. */
bool instruction_set_is_known(uint32_t sm);

/* Returns the instruction at an index in some code. Past the end it is all zeroes, which is no known instruction. */
struct instruction instruction_at(struct bytes code, uint64_t index, uint32_t sm);

/* Decodes a load, a store or an atomic. An asynchronous copy counts as a load from global memory. */
bool instruction_access(const struct instruction *instruction, struct access *access);

struct transfer instruction_transfer(const struct instruction *instruction);

/* Adds every register that the instruction may write. For a call or an unknown instruction, that is all of them. */
void instruction_add_writes(struct register_set *set, const struct instruction *instruction);

/* The predicate that decides whether a lane runs the instruction. */
struct predicate instruction_guard(const struct instruction *instruction);

/* These return masks of scoreboards: the one that tells when the result has arrived, and those that are waited for. */
uint32_t instruction_signals(const struct instruction *instruction);
uint32_t instruction_waits(const struct instruction *instruction);

bool instruction_is_trap(const struct instruction *instruction);

/* Whether it makes lanes wait for others of their warp. */
bool instruction_is_convergence(const struct instruction *instruction);

/* Whether it is a block's barrier, of a kind that waits. */
bool instruction_is_barrier(const struct instruction *instruction);

/* Whether it runs once for the warp, on uniform registers. */
bool instruction_is_uniform(const struct instruction *instruction);

/* These read the number of a register from the field that starts at a bit. A predicate's fourth bit negates it. */
uint32_t instruction_uniform_register(const struct instruction *instruction, unsigned first);
struct predicate instruction_predicate(const struct instruction *instruction, unsigned first, bool uniform);

/* Returns up to 32 bits, from bit `first` upwards. */
static inline uint32_t instruction_field(const struct instruction *instruction, unsigned first, unsigned count) {
    uint64_t bits = instruction->bits[first / 64] >> first % 64;
    if (first < 64 && first + count > 64)
        bits |= instruction->bits[1] << (64 - first);
    return (uint32_t)(bits & ((UINT64_C(1) << count) - 1));
}

static inline bool instruction_flag(const struct instruction *instruction, unsigned bit) {
    return instruction_field(instruction, bit, 1) != 0;
}

/* The low 9 bits name the operation. The 3 after them give the form of its operands. */
static inline uint32_t instruction_opcode(const struct instruction *instruction) {
    return instruction_field(instruction, 0, 9);
}

static inline uint32_t instruction_form(const struct instruction *instruction) {
    return instruction_field(instruction, 9, 3);
}

static inline bool register_set_has(const struct register_set *set, uint32_t number) {
    return (set->words[number / 64] >> number % 64 & 1U) != 0;
}

static inline void register_set_join(struct register_set *set, const struct register_set *other) {
    for (size_t i = 0; i < sizeof set->words / sizeof *set->words; i++)
        set->words[i] |= other->words[i];
}

static inline bool register_is_uniform(uint32_t number) {
    return (number >= FIRST_UNIFORM && number < FIRST_PREDICATE) || number >= FIRST_UNIFORM_PREDICATE;
}

#endif
