/* The code that a core dump's modules hold, looked up by address. It belongs to one call of inspect_dump. */
#ifndef DEVLOG_INSPECT_PROGRAM_H
#define DEVLOG_INSPECT_PROGRAM_H

#include "inspect/core_dump.h"
#include "inspect/cubin.h"
#include "inspect/instruction.h"
#include "inspect/line_table.h"

#define PROGRAM_MAX_CODES 256U

/* One section of machine code: a kernel, or a function that was compiled apart from it. */
struct code {
    struct cubin cubin;
    struct cubin_function function;
    struct bytes text;
    uint32_t sm;
    bool lines_read;
    struct line_table lines;
};

struct program {
    const struct core_dump *dump;
    int64_t budget; /* The work that may still be done, in steps of about a nanosecond. It bounds a hostile dump. */
    size_t line_bytes;
    size_t code_count;
    struct code codes[PROGRAM_MAX_CODES];
};

/* Returns NULL if memory ran out. */
struct program *program_open(const struct core_dump *dump);
void program_close(struct program *program);

/* Returns the code that holds an address, or NULL. It lasts as long as the program. */
struct code *program_code(struct program *program, uint64_t address, uint32_t sm);

/* Returns the innermost function that holds an address of that code. */
struct cubin_function program_function(struct program *program, const struct code *code, uint64_t address);

/* Returns the bytes of stack that a call of the function at that address takes, or 0 if it is not seen to take any. */
uint32_t program_frame_bytes(struct program *program, const struct code *code, uint64_t address);

/* As line_table_find, for an address of that code. */
size_t program_lines(struct program *program, struct code *code, uint64_t address, struct source_line *lines,
                     size_t most);

/* Takes steps from the budget. Once this fails, the caller must give up on what it was doing. */
static inline bool program_spend(struct program *program, uint64_t steps) {
    program->budget -= (int64_t)steps;
    return program->budget > 0;
}

static inline bool code_holds(const struct code *code, uint64_t address) {
    return address - code->function.address < code->text.size;
}

static inline uint32_t code_index(const struct code *code, uint64_t address) {
    return (uint32_t)((address - code->function.address) / INSTRUCTION_BYTES);
}

static inline struct instruction code_instruction(const struct code *code, uint64_t address) {
    return instruction_at(code->text, code_holds(code, address) ? code_index(code, address) : UINT32_MAX, code->sm);
}

/* The steps that a search of a cubin's sections or symbols takes. */
static inline uint64_t cubin_steps(const struct cubin *cubin) {
    return 100 + (uint64_t)cubin->elf.section_count * 20 + cubin->symbols.data.size / 4;
}

#endif
