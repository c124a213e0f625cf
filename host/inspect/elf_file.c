/* Finds the sections of an untrusted ELF file. */
#include "inspect/elf_file.h"

#include <elf.h>

#define MAX_STRING_BYTES 16384U

bool elf_is_cuda(struct bytes file) {
    return bytes_number(file, offsetof(Elf64_Ehdr, e_machine), 2) == EM_CUDA &&
           memcmp(file.start, ELFMAG, SELFMAG) == 0 && file.start[EI_CLASS] == ELFCLASS64 &&
           file.start[EI_DATA] == ELFDATA2LSB;
}

bool elf_open(struct elf_file *elf, struct bytes file) {
    Elf64_Ehdr header;
    *elf = (struct elf_file){.all = file};
    if (file.size < sizeof header || !elf_is_cuda(file))
        return false;
    memcpy(&header, file.start, sizeof header);

    /* Numbers too large for the file's header are in the header of section 0. */
    const struct bytes first = bytes_part(file, header.e_shoff, sizeof(Elf64_Shdr));
    const uint64_t count = header.e_shnum != 0 ? header.e_shnum : bytes_u64(first, offsetof(Elf64_Shdr, sh_size));
    const uint32_t names =
        header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : bytes_u32(first, offsetof(Elf64_Shdr, sh_link));
    if (header.e_shoff == 0 || header.e_shentsize != sizeof(Elf64_Shdr) || count > UINT32_MAX)
        return false;
    elf->headers = bytes_part(file, header.e_shoff, count * sizeof(Elf64_Shdr)).start;
    if (elf->headers == NULL)
        return false;
    elf->section_count = (uint32_t)count;
    elf->section_names = elf_section(elf, names).data;
    return true;
}

struct elf_section elf_section(const struct elf_file *elf, uint32_t index) {
    if (index >= elf->section_count)
        return (struct elf_section){0};
    Elf64_Shdr header;
    memcpy(&header, elf->headers + (size_t)index * sizeof header, sizeof header);
    const uint64_t size = header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL ? 0 : header.sh_size;
    const struct bytes data = bytes_part(elf->all, header.sh_offset, size);
    return (struct elf_section){.name = header.sh_name,
                                .type = header.sh_type,
                                .address = header.sh_addr,
                                .link = header.sh_link,
                                .info = header.sh_info,
                                .row_bytes = header.sh_entsize,
                                .data = data,
                                .damaged = data.size != size};
}

struct elf_section elf_section_named(const struct elf_file *elf, const char *name) {
    const size_t size = strlen(name) + 1;
    for (uint32_t i = 1; i < elf->section_count; i++) {
        const struct elf_section section = elf_section(elf, i);
        const struct bytes own = bytes_part(elf->section_names, section.name, size);
        if (own.size != 0 && memcmp(own.start, name, size) == 0)
            return section;
    }
    return (struct elf_section){0};
}

const char *bytes_string(struct bytes table, uint64_t offset) {
    if (offset >= table.size)
        return "";
    const size_t left = table.size - offset;
    const char *text = (const char *)table.start + offset;
    return memchr(text, 0, left < MAX_STRING_BYTES ? left : MAX_STRING_BYTES) != NULL ? text : "";
}
