/* Reads a cubin's symbols, and the attributes in its .nv.info sections. */
#include "inspect/cubin.h"

#include <elf.h>

#define SECTION_INFO SHT_LOPROC
#define MAX_PARAMETERS 1024U

/* An attribute is a format, a name and 16 bits. In this format those bits are the size of a body, which follows. */
#define FORMAT_WITH_BODY 4U

enum attribute { ATTRIBUTE_PARAMETER = 0x17, ATTRIBUTE_LARGE_PARAMETER = 0x45 };

static size_t symbol_count(const struct cubin *cubin) {
    return cubin->symbols.data.size / sizeof(Elf64_Sym);
}

static Elf64_Sym symbol_at(const struct cubin *cubin, size_t index) {
    Elf64_Sym symbol;
    memcpy(&symbol, cubin->symbols.data.start + index * sizeof symbol, sizeof symbol);
    return symbol;
}

bool cubin_open(struct cubin *cubin, struct bytes image) {
    *cubin = (struct cubin){0};
    if (!elf_open(&cubin->elf, image))
        return false;
    cubin->symbols = elf_section_named(&cubin->elf, ".symtab");
    cubin->names = elf_section(&cubin->elf, cubin->symbols.link).data;
    return true;
}

static struct cubin_function function_at(const struct cubin *cubin, size_t index) {
    const Elf64_Sym symbol = symbol_at(cubin, index);
    return (struct cubin_function){bytes_string(cubin->names, symbol.st_name), symbol.st_shndx, symbol.st_value};
}

/* A function that was never loaded stays at address 0, or at its offset in its section. */
bool cubin_find(const struct cubin *cubin, uint64_t address, struct cubin_function *outer,
                struct cubin_function *inner) {
    size_t best = 0;
    Elf64_Sym found = {0};
    for (size_t i = 1; i < symbol_count(cubin); i++) {
        const Elf64_Sym symbol = symbol_at(cubin, i);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size &&
            symbol.st_value > found.st_value) {
            best = i;
            found = symbol;
        }
    }
    if (best == 0)
        return false;
    *inner = function_at(cubin, best);
    for (size_t i = 1; i < symbol_count(cubin); i++) {
        const Elf64_Sym symbol = symbol_at(cubin, i);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx == found.st_shndx &&
            symbol.st_value < found.st_value) {
            best = i;
            found = symbol;
        }
    }
    *outer = function_at(cubin, best);
    return true;
}

/* Steps `*at` over one attribute. It returns false at the end. */
static bool next_attribute(struct bytes info, size_t *at, uint32_t *name, struct bytes *body) {
    if (*at + 4 > info.size)
        return false;
    const size_t size = info.start[*at] == FORMAT_WITH_BODY ? bytes_number(info, *at + 2, 2) : 0;
    *name = info.start[*at + 1];
    *body = bytes_part(info, *at + 4, size);
    *at += 4 + size;
    return true;
}

static struct bytes info_of_section(const struct cubin *cubin, uint32_t owner) {
    for (uint32_t i = 1; i < cubin->elf.section_count; i++) {
        const struct elf_section section = elf_section(&cubin->elf, i);
        if (section.type == SECTION_INFO && section.info == owner)
            return section.data;
    }
    return (struct bytes){0};
}

void cubin_add_parameters(struct buffer *parameters, const struct cubin *cubin, const struct cubin_function *kernel) {
    const struct bytes info = info_of_section(cubin, kernel->section);
    struct inspected_parameter found[MAX_PARAMETERS] = {0};
    size_t count = 0;
    uint32_t name = 0;
    struct bytes body;
    for (size_t at = 0; next_attribute(info, &at, &name, &body);) {
        const size_t ordinal = bytes_number(body, 4, 2);
        if ((name != ATTRIBUTE_PARAMETER && name != ATTRIBUTE_LARGE_PARAMETER) || ordinal >= MAX_PARAMETERS)
            continue;
        const uint32_t word = bytes_u32(body, 8);
        found[ordinal].offset = (uint32_t)bytes_number(body, 6, 2);
        found[ordinal].bytes = name == ATTRIBUTE_PARAMETER ? word >> 18 : word & 0xffffU;
        count = ordinal >= count ? ordinal + 1 : count;
    }
    buffer_add(parameters, found, count * sizeof *found);
}

/* Loading gives each variable an address of its own, so its symbol no longer says where it is in its section. Only its
 * size is left to go by. */
static const char *only_string_of_size(struct bytes data, uint64_t size) {
    const char *found = "";
    for (size_t at = 0, length = 0; at < data.size; at += length + 1) {
        const char *text = (const char *)data.start + at;
        length = strnlen(text, data.size - at);
        if (length + 1 != size || at + length == data.size)
            continue;
        if (*found != '\0' && strcmp(found, text) != 0)
            return "";
        found = text;
    }
    return found;
}

const char *cubin_literal(const struct cubin *cubin, uint64_t address) {
    for (size_t i = 0; i < symbol_count(cubin); i++) {
        const Elf64_Sym symbol = symbol_at(cubin, i);
        if (symbol.st_value == address && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
            return only_string_of_size(elf_section(&cubin->elf, symbol.st_shndx).data, symbol.st_size);
    }
    return "";
}
