/* Prints what devlog reads from a cubin, as a line of JSON for each instruction, for test_nvdisasm.py to check. */
#include "inspect/arithmetic.h"
#include "inspect/cubin.h"
#include "inspect/line_table.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_register(uint32_t number) {
    if (number == REGISTER_ZERO || number == PREDICATE_TRUE)
        printf(number == REGISTER_ZERO ? "0" : "PT");
    else if (number < FIRST_PREDICATE)
        printf("%sR%u", number >= FIRST_UNIFORM ? "U" : "", number % 256);
    else
        printf("%sP%u", number >= FIRST_UNIFORM_PREDICATE ? "U" : "", number % 8);
}

static void print_named(const char *name, uint32_t number, bool negated) {
    printf("\"%s\":\"%s", name, negated ? "!" : "");
    print_register(number);
    printf("\",");
}

static void print_access(const struct instruction *instruction) {
    struct access access;
    if (!instruction_access(instruction, &access))
        return;
    printf("\"access\":{");
    print_named("base", access.base, false);
    print_named("uniform", access.uniform, false);
    print_named("enabled", access.enabled.number, access.enabled.negated);
    printf("\"kind\":%d,\"space\":%d,\"bytes\":%u,\"wide\":%d,\"scale\":%u,\"offset\":%d},", access.kind, access.space,
           access.bytes, access.wide_base, access.scale, access.offset);
}

static void print_arithmetic(const struct instruction *instruction) {
    struct arithmetic it;
    if (!arithmetic_decode(instruction, &it))
        return;
    printf("\"arithmetic\":{");
    print_named("result", it.result, false);
    print_named("predicate", it.predicate, false);
    print_named("input", it.inputs[0].number, it.inputs[0].negated);
    print_named("second_input", it.inputs[1].number, it.inputs[1].negated);
    printf("\"operands\":[");
    for (size_t i = 0; i < 3; i++) {
        const struct operand *operand = &it.operands[i];
        printf("%s\"%s", i > 0 ? "," : "", operand->negated ? "-" : "");
        if (operand->kind == OPERAND_REGISTER)
            print_register((uint32_t)operand->value);
        else if (operand->kind == OPERAND_CONSTANT)
            printf("c%u:%" PRIu64, operand->bank, operand->value);
        else
            printf("%s%" PRIu64, operand->kind == OPERAND_SPECIAL ? "SR" : "", operand->value);
        printf("\"");
    }
    printf("],\"operation\":%d,\"words\":%u,\"extended\":%d,\"signed\":%d,\"high\":%d,\"right\":%d,\"sign_extends\":%d,"
           "\"detail\":%u},",
           it.operation, it.words, it.extended, it.is_signed, it.high, it.right, it.sign_extends, it.detail);
}

static void print_instruction(const struct instruction *instruction, uint64_t offset) {
    const struct predicate guard = instruction_guard(instruction);
    const struct transfer transfer = instruction_transfer(instruction);
    struct register_set written = {0};
    instruction_add_writes(&written, instruction);
    print_named("guard", guard.number, guard.negated);
    print_access(instruction);
    print_arithmetic(instruction);
    printf("\"control\":%d,\"conditional\":%d,\"barrier\":%d,\"trap\":%d,", transfer.control, transfer.conditional,
           instruction_is_barrier(instruction), instruction_is_trap(instruction));
    if (transfer.has_target)
        printf("\"target\":%" PRId64 ",", (int64_t)(offset + INSTRUCTION_BYTES) + transfer.distance);
    if (register_set_has(&written, REGISTER_ZERO))
        return;
    printf("\"writes\":\"");
    for (uint32_t number = 0; number < REGISTER_COUNT; number++) {
        if (register_set_has(&written, number)) {
            print_register(number);
            printf(" ");
        }
    }
    printf("\",");
}

static void print_section(const struct cubin *cubin, const struct elf_section *text, uint32_t sm) {
    struct line_table table = {0};
    line_table_read(&table, elf_section_named(&cubin->elf, ".debug_line").data,
                    elf_section_named(&cubin->elf, ".debug_str").data, text->address, text->data.size, SIZE_MAX);
    for (uint64_t offset = 0; offset < text->data.size; offset += INSTRUCTION_BYTES) {
        const struct instruction instruction = instruction_at(text->data, offset / INSTRUCTION_BYTES, sm);
        struct source_line lines[64];
        printf("{\"section\":\"%s\",\"offset\":%" PRIu64 ",", bytes_string(cubin->elf.section_names, text->name),
               offset);
        print_instruction(&instruction, offset);
        printf("\"lines\":[");
        for (size_t i = 0, count = line_table_find(&table, offset, lines, 64); i < count; i++)
            printf("%s[\"%s/%s\",%u]", i > 0 ? "," : "", lines[i].directory, lines[i].file, lines[i].line);
        printf("]}\n");
    }
    line_table_free(&table);
}

/* Does what the driver does to a cubin that it loads: it gives the code addresses, and puts them in the line table. */
static void relocate(const struct cubin *cubin, uint8_t *image) {
    Elf64_Shdr *headers = (Elf64_Shdr *)(void *)(image + (cubin->elf.headers - image));
    for (uint32_t i = 1; i < cubin->elf.section_count; i++)
        headers[i].sh_addr = (headers[i].sh_flags & SHF_EXECINSTR) != 0 ? (uint64_t)i << 32 : 0;
    for (int with_addend = 0; with_addend < 2; with_addend++) {
        const struct elf_section table =
            elf_section_named(&cubin->elf, with_addend ? ".rela.debug_line" : ".rel.debug_line");
        for (size_t i = 0; i < elf_row_count(&table); i++) {
            const struct bytes row = elf_row(&table, i);
            const struct bytes symbol = elf_row(&cubin->symbols, ELF64_R_SYM(bytes_u64(row, 8)));
            const uint64_t address =
                headers[bytes_number(symbol, 6, 2)].sh_addr + bytes_u64(symbol, 8) + bytes_u64(row, 16);
            memcpy(image + headers[table.info].sh_offset + bytes_u64(row, 0), &address, sizeof address);
        }
    }
}

int main(int count, char **arguments) {
    static _Alignas(8) uint8_t image[32 << 20];
    FILE *file = count == 3 ? fopen(arguments[1], "rb") : NULL;
    const size_t size = file != NULL ? fread(image, 1, sizeof image, file) : 0;
    struct cubin cubin;
    if (file == NULL || fclose(file) != 0 || !cubin_open(&cubin, (struct bytes){image, size})) {
        (void)fputs("usage: inspect_listing CUBIN SM\n", stderr);
        return 2;
    }
    relocate(&cubin, image);
    for (uint32_t i = 1; i < cubin.elf.section_count; i++) {
        const struct elf_section section = elf_section(&cubin.elf, i);
        if (section.address != 0)
            print_section(&cubin, &section, (uint32_t)strtoul(arguments[2], NULL, 10));
    }
    return 0;
}
