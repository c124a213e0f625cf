/* Reads from the kernel what is in this process's address space. */
#include "journal/host_ranges.h"

#include <stdio.h>
#include <stdlib.h>

static void add_range(struct buffer *ranges, struct ring_range range) {
    const size_t count = ITEM_COUNT(struct ring_range, *ranges);
    if (count > 0 && ITEMS(struct ring_range, *ranges)[count - 1].end == range.start)
        ITEMS(struct ring_range, *ranges)[count - 1].end = range.end;
    else
        buffer_add(ranges, &range, sizeof range);
}

bool host_ranges_read(struct host_ranges *ranges) {
    *ranges = (struct host_ranges){0};
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps == NULL)
        return false;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        /* A line reads "START-END rwxp OFFSET DEVICE INODE PATH". */
        char *rest;
        struct ring_range range = {.start = strtoull(line, &rest, 16)};
        range.end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : range.start;
        const bool is_ordinary = strlen(rest) > 4 && rest[1] == 'r' && rest[4] == 'p' && strstr(rest, " /dev/") == NULL;
        add_range(is_ordinary ? &ranges->ordinary : &ranges->other, range);
    }
    const bool whole = ferror(maps) == 0 && ranges->ordinary.size > 0;
    free(line);
    (void)fclose(maps);
    return whole && !ranges->ordinary.failed && !ranges->other.failed;
}

void host_ranges_free(struct host_ranges *ranges) {
    buffer_free(&ranges->ordinary);
    buffer_free(&ranges->other);
}

uint64_t host_ranges_overlap(const struct buffer *ranges, uint64_t address, uint64_t bytes) {
    const uint64_t end = address + bytes >= address ? address + bytes : UINT64_MAX;
    uint64_t overlap = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct ring_range, *ranges); ++i) {
        const struct ring_range range = ITEMS(struct ring_range, *ranges)[i];
        if (range.start < end && range.end > address)
            overlap += (range.end < end ? range.end : end) - (range.start > address ? range.start : address);
    }
    return overlap;
}
