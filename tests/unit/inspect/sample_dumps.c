/* Unpacks the archive of dumps in memory, and answers questions about addresses as a process would. */
#include "sample_dumps.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

/* CMake defines this, since a compiler cache can make __FILE__ relative. */
#ifndef THIS_FILE
#define THIS_FILE __FILE__
#endif

#define TAR_BLOCK 512U
#define TAR_SIZE_AT 124U

static void require(bool holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "sample dumps: %s\n", what);
        abort();
    }
}

static const struct buffer *archive(void) {
    static struct buffer tar;
    if (tar.size != 0)
        return &tar;
    struct buffer command = {0};
    buffer_printf(&command, "xz -dc '%.*s/dumps/dumps.tar.xz'", (int)(strrchr(THIS_FILE, '/') - THIS_FILE), THIS_FILE);
    /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): The command is fixed. */
    FILE *pipe = popen(buffer_text(&command), "r");
    require(pipe != NULL, "can't run xz");
    for (size_t got = 1; got > 0; tar.size += got)
        got = fread(buffer_reserve(&tar, 1U << 16), 1, 1U << 16, pipe);
    require(pclose(pipe) == 0, "xz failed");
    buffer_free(&command);
    return &tar;
}

struct bytes sample_member(const char *name) {
    const struct buffer *tar = archive();
    for (size_t at = 0; at + TAR_BLOCK <= tar->size;) {
        const size_t size = strtoul(tar->bytes + at + TAR_SIZE_AT, NULL, 8);
        if (strcmp(tar->bytes + at, name) == 0)
            return (struct bytes){(const uint8_t *)tar->bytes + at + TAR_BLOCK, size};
        at += TAR_BLOCK + (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
    }
    require(false, name);
    return (struct bytes){0};
}

static struct inspected_memory classify(void *user, uint64_t address, uint64_t bytes) {
    const struct sample_dump *sample = user;
    bool touches = false;
    for (const struct inspected_memory *range = sample->ranges; range < sample->ranges + SAMPLE_RANGES; range++) {
        if (address >= range->base && address + bytes <= range->base + range->bytes)
            return *range;
        touches |= address < range->base + range->bytes && address + bytes > range->base;
    }
    return (struct inspected_memory){.state = touches ? MEMORY_UNKNOWN : MEMORY_UNMAPPED};
}

void sample_dump_open(struct sample_dump *sample, const char *name) {
    char member[64];
    (void)snprintf(member, sizeof member, "%s.core", name);
    const struct bytes dump = sample_member(member);
    *sample = (struct sample_dump){malloc(dump.size), dump.size, .hints = {.classify = classify, .user = sample}};
    require(sample->bytes != NULL, "no memory");
    memcpy(sample->bytes, dump.start, dump.size);

    /* Each line of the program's output is a word, an address and a size. */
    (void)snprintf(member, sizeof member, "%s.txt", name);
    const char *output = (const char *)sample_member(member).start;
    for (size_t i = 0; i < SAMPLE_RANGES; i++) {
        char *end = NULL;
        sample->ranges[i].state = i == SAMPLE_HOST ? MEMORY_HOST : MEMORY_LIVE;
        sample->ranges[i].base = strtoull(strchr(output, ' '), &end, 16);
        sample->ranges[i].bytes = strtoull(end, &end, 10);
        output = end;
    }
}

void sample_dump_close(struct sample_dump *sample) {
    free(sample->bytes);
}

struct inspection sample_inspect(const struct sample_dump *sample) {
    struct inspection inspection;
    struct problem problem;
    struct buffer blob = {0};
    require(inspect_dump(sample->bytes, sample->size, &sample->hints, &inspection, &problem), problem.text);
    inspection_encode(&blob, &inspection);
    inspection_free(&inspection);
    require(inspection_decode(blob.bytes, blob.size, &inspection, &problem), problem.text);
    buffer_free(&blob);
    return inspection;
}

uint32_t sample_line(const char *name) {
    char mark[64];
    const struct bytes source = sample_member("faults.cu");
    const size_t length = (size_t)snprintf(mark, sizeof mark, "// at %s\n", name);
    const uint8_t *found = memmem(source.start, source.size, mark, length);
    require(found != NULL, mark);
    uint32_t line = 1;
    for (const uint8_t *at = source.start; at < found; at++)
        line += *at == '\n';
    return line;
}

uint8_t *sample_section(const struct sample_dump *sample, uint32_t type) {
    struct elf_file elf;
    require(elf_open(&elf, (struct bytes){sample->bytes, sample->size}), "not a dump");
    for (uint32_t i = 0; i < elf.section_count; i++) {
        const struct elf_section section = elf_section(&elf, i);
        if (section.type == SHT_LOUSER + type && section.data.size != 0)
            return sample->bytes + (section.data.start - sample->bytes);
    }
    require(false, "no such section");
    return NULL;
}
