/* Finds the code at an address among a dump's modules, and remembers it. */
#include "inspect/program.h"

#include "inspect/arithmetic.h"

#include <stdlib.h>

#define BUDGET_STEPS INT64_C(600000000)
#define MAX_PROLOGUE_INSTRUCTIONS 64U
#define MAX_LINE_BYTES (4U << 20) /* For all tables together. It is 200,000 rows. */

struct program *program_open(const struct core_dump *dump) {
    struct program *program = calloc(1, sizeof *program);
    if (program != NULL) {
        program->dump = dump;
        program->budget = BUDGET_STEPS;
    }
    return program;
}

void program_close(struct program *program) {
    for (size_t i = 0; program != NULL && i < program->code_count; i++)
        line_table_free(&program->codes[i].lines);
    free(program);
}

struct code *program_code(struct program *program, uint64_t address, uint32_t sm) {
    (void)program_spend(program, program->code_count);
    for (size_t i = 0; i < program->code_count; i++)
        if (code_holds(&program->codes[i], address))
            return &program->codes[i];
    const struct buffer *modules = &program->dump->modules;
    for (size_t i = 0; i < ITEM_COUNT(struct bytes, *modules) && program->code_count < PROGRAM_MAX_CODES; i++) {
        struct code code = {.sm = sm};
        struct cubin_function inner;
        if (!program_spend(program, 100))
            break;
        if (!cubin_open(&code.cubin, ITEMS(const struct bytes, *modules)[i]) ||
            !program_spend(program, cubin_steps(&code.cubin)) ||
            !cubin_find(&code.cubin, address, &code.function, &inner))
            continue;
        code.text = elf_section(&code.cubin.elf, code.function.section).data;
        if (code_holds(&code, address)) {
            program->codes[program->code_count] = code;
            return &program->codes[program->code_count++];
        }
    }
    return NULL;
}

struct cubin_function program_function(struct program *program, const struct code *code, uint64_t address) {
    struct cubin_function outer;
    struct cubin_function inner = {.symbol = "", .address = code->function.address};
    if (program_spend(program, code->cubin.symbols.data.size / 4))
        (void)cubin_find(&code->cubin, address, &outer, &inner);
    return inner;
}

/* The cubin's attributes don't give this for a kernel's own copies of functions, so it is read from the prologue. */
uint32_t program_frame_bytes(struct program *program, const struct code *code, uint64_t address) {
    const uint64_t start = program_function(program, code, address).address;
    for (uint64_t i = 0; i < MAX_PROLOGUE_INSTRUCTIONS && instruction_set_is_known(code->sm); i++) {
        const struct instruction instruction = code_instruction(code, start + i * INSTRUCTION_BYTES);
        const enum control control = instruction_transfer(&instruction).control;
        struct arithmetic step;
        if (control == CONTROL_EXIT || control == CONTROL_RETURN || control == CONTROL_CALL)
            break;
        if (arithmetic_decode(&instruction, &step) && step.operation == OPERATION_ADD &&
            step.result == REGISTER_STACK_POINTER && step.operands[1].kind == OPERAND_IMMEDIATE &&
            (int32_t)step.operands[1].value < 0)
            return 0U - (uint32_t)step.operands[1].value;
    }
    return 0;
}

size_t program_lines(struct program *program, struct code *code, uint64_t address, struct source_line *lines,
                     size_t most) {
    if (!code->lines_read && program_spend(program, 2 * cubin_steps(&code->cubin))) {
        const struct bytes table = elf_section_named(&code->cubin.elf, ".debug_line").data;
        const uint64_t steps = 6 * table.size;
        code->lines_read = true;
        if ((int64_t)steps < program->budget && program->line_bytes < MAX_LINE_BYTES && program_spend(program, steps))
            line_table_read(&code->lines, table, elf_section_named(&code->cubin.elf, ".debug_str").data,
                            code->function.address, code->text.size, MAX_LINE_BYTES - program->line_bytes);
        program->line_bytes += code->lines.rows.size + code->lines.files.size;
    }
    if (!program_spend(program, code->lines.rows.size / 16))
        return 0;
    return line_table_find(&code->lines, address - code->function.address, lines, most);
}
