/* Real core dumps with some bytes changed, in their tables, their registers, and their cubins' code and sections. */
#include "../unit/inspect/sample_dumps.h"
#include "show_inspection.h"

#include <elf.h>

#define PATCH_BYTES 5U /* A patch is a region, an offset in it, and a byte. */
#define MAX_PATCHES 128U

struct subject {
    struct sample_dump sample;
    struct buffer regions; /* struct bytes */
};

static const char *const names[] = {"load",   "guarded", "divergent", "called_assertion", "linked_called", "recursion",
                                    "shared", "trap",    "streams",   "one_lane",         "gives_up"};

/* Each section's header and data are regions. It returns the image of the cubin, if it meets one. */
static struct bytes add_regions(struct buffer *regions, struct bytes file) {
    struct elf_file elf;
    struct bytes cubin = {0};
    REQUIRE(elf_open(&elf, file));
    buffer_add(regions, &(struct bytes){file.start, sizeof(Elf64_Ehdr)}, sizeof file);
    for (uint32_t i = 0; i < elf.section_count; i++) {
        const struct elf_section section = elf_section(&elf, i);
        const struct bytes parts[2] = {section.data, {elf.headers + i * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr)}};
        const bool is_dull = section.info > 2 && section.address == 0 && section.type != SHT_SYMTAB;
        if (section.data.size != 0 && elf_is_cuda(section.data))
            cubin = section.data;
        for (int copies = section.address != 0 ? 40 : is_dull ? 0 : 1; copies > 0 && section.data.size != 0; copies--)
            buffer_add(regions, parts, sizeof parts);
    }
    return cubin;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct subject targets[sizeof names / sizeof *names];
    if (size == 0)
        return 0;
    const size_t choice = bytes[0] % (sizeof names / sizeof *names);
    struct subject *target = &targets[choice];
    struct sample_dump *sample = &target->sample;
    if (sample->bytes == NULL) {
        sample_dump_open(sample, names[choice]);
        add_regions(&target->regions, add_regions(&target->regions, (struct bytes){sample->bytes, sample->size}));
    }
    uint8_t *places[MAX_PATCHES];
    uint8_t saved[MAX_PATCHES];
    size_t count = 0;
    for (const uint8_t *patch = bytes + 1; count < MAX_PATCHES && count < (size - 1) / PATCH_BYTES;
         patch += PATCH_BYTES) {
        const size_t which = (size_t)(patch[0] | patch[1] << 8) % ITEM_COUNT(struct bytes, target->regions);
        const struct bytes region = ITEMS(struct bytes, target->regions)[which];
        places[count] =
            sample->bytes + (region.start - sample->bytes) + (size_t)(patch[2] | patch[3] << 8) % region.size;
        saved[count] = *places[count];
        *places[count++] = patch[4];
    }

    struct inspection inspection;
    struct problem problem;
    if (inspect_dump(sample->bytes, sample->size, bytes[0] < 128 ? &sample->hints : NULL, &inspection, &problem)) {
        struct buffer blob = {0};
        inspection_encode(&blob, &inspection);
        inspection_free(&inspection);
        REQUIRE(show_inspection(blob.bytes, blob.size));
        buffer_free(&blob);
    }
    while (count-- > 0)
        *places[count] = saved[count];
    return 0;
}
