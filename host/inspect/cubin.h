/* What an untrusted cubin says of its functions. Its addresses are those that the driver loaded it at.
 *
 * Results point into the cubin. Each call takes time in proportion to the cubin's symbols or sections. */
#ifndef DEVLOG_INSPECT_CUBIN_H
#define DEVLOG_INSPECT_CUBIN_H

#include "inspect/elf_file.h"
#include "inspect/inspection.h"

struct cubin {
    struct elf_file elf;
    struct elf_section symbols;
    struct bytes names;
};

struct cubin_function {
    const char *symbol;
    uint32_t section; /* A kernel's section also holds its own copies of the functions that it calls. */
    uint64_t address;
};

bool cubin_open(struct cubin *cubin, struct bytes image);

/* Finds the functions that hold an address: `outer` starts its section, and `inner` may be a part of `outer`. */
bool cubin_find(const struct cubin *cubin, uint64_t address, struct cubin_function *outer,
                struct cubin_function *inner);

/* Appends a struct inspected_parameter for each of a kernel's parameters, in order. */
void cubin_add_parameters(struct buffer *parameters, const struct cubin *cubin, const struct cubin_function *kernel);

/* Returns the string literal that was loaded at an address, or "" if the cubin doesn't settle which it is. */
const char *cubin_literal(const struct cubin *cubin, uint64_t address);

#endif
