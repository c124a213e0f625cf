/* An untrusted 64-bit ELF file in memory, at any alignment. Core dumps and cubins are both such files. */
#ifndef DEVLOG_INSPECT_ELF_FILE_H
#define DEVLOG_INSPECT_ELF_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that somebody else owns. */
struct bytes {
    const uint8_t *start;
    size_t size;
};

struct elf_file {
    struct bytes all;
    const uint8_t *headers;
    uint32_t section_count;
    struct bytes section_names;
};

struct elf_section {
    uint32_t name;
    uint32_t type;
    uint64_t address;
    uint32_t link;
    uint32_t info;
    uint64_t row_bytes;
    struct bytes data; /* It is empty if the section has no bytes, or doesn't lie within the file. */
    bool damaged;      /* It doesn't lie within the file. */
};

/* Whether the bytes start like a little-endian 64-bit ELF file for a CUDA GPU. */
bool elf_is_cuda(struct bytes file);

/* Fails if the file is not for a CUDA GPU, or its section headers are not all there. There is nothing to close. */
bool elf_open(struct elf_file *elf, struct bytes file);

/* An index past the end gives an empty section. */
struct elf_section elf_section(const struct elf_file *elf, uint32_t index);

/* Returns the first section of that name, or an empty one. */
struct elf_section elf_section_named(const struct elf_file *elf, const char *name);

/* Returns the NUL-terminated string at an offset in a string table, or "" if there is none or it is absurdly long. */
const char *bytes_string(struct bytes table, uint64_t offset);

/* Returns part of some bytes, or no bytes if that part is not all there. */
static inline struct bytes bytes_part(struct bytes whole, uint64_t offset, uint64_t size) {
    if (size == 0 || offset > whole.size || size > whole.size - offset)
        return (struct bytes){0};
    return (struct bytes){whole.start + offset, size};
}

/* Reads a little-endian number of up to 8 bytes. One that lies past the end is 0, like a field of a newer driver. */
static inline uint64_t bytes_number(struct bytes from, uint64_t offset, size_t size) {
    const struct bytes part = bytes_part(from, offset, size);
    uint64_t value = 0;
    if (part.size != 0)
        memcpy(&value, part.start, size);
    return value;
}

static inline uint32_t bytes_u32(struct bytes from, uint64_t offset) {
    return (uint32_t)bytes_number(from, offset, 4);
}

static inline uint64_t bytes_u64(struct bytes from, uint64_t offset) {
    return bytes_number(from, offset, 8);
}

static inline size_t elf_row_count(const struct elf_section *table) {
    return table->row_bytes == 0 ? 0 : table->data.size / table->row_bytes;
}

static inline struct bytes elf_row(const struct elf_section *table, uint64_t row) {
    return row < elf_row_count(table) ? bytes_part(table->data, row * table->row_bytes, table->row_bytes)
                                      : (struct bytes){0};
}

#endif
