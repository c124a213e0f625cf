/* The real core dumps in dumps/dumps.tar.xz, and what is known to be true of them. Any failure here aborts. */
#ifndef DEVLOG_TESTS_SAMPLE_DUMPS_H
#define DEVLOG_TESTS_SAMPLE_DUMPS_H

#include "inspect/elf_file.h"
#include "inspect/inspect.h"

/* The index that the guilty thread uses, in elements. */
#define SAMPLE_FAR (-(INT64_C(1) << 30))

enum { SAMPLE_OUT, SAMPLE_IN, SAMPLE_INDEX, SAMPLE_HOST, SAMPLE_RANGES };

struct sample_dump {
    uint8_t *bytes; /* A copy that may be changed. */
    size_t size;
    struct inspected_memory ranges[SAMPLE_RANGES];
    struct inspect_hints hints; /* They point at this structure. */
};

/* Returns a member of the archive, which lasts until the process exits. */
struct bytes sample_member(const char *name);

/* `name` is a case of faults.cu. */
void sample_dump_open(struct sample_dump *sample, const char *name);
void sample_dump_close(struct sample_dump *sample);

/* Inspects a sample with its hints, and returns what comes back from a blob. */
struct inspection sample_inspect(const struct sample_dump *sample);

/* Returns the number of the line of faults.cu that is marked "at NAME". */
uint32_t sample_line(const char *name);

/* Returns the data of the first section of a type, less SHT_LOUSER, that has any. */
uint8_t *sample_section(const struct sample_dump *sample, uint32_t type);

#endif
