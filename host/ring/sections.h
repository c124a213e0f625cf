/* Finds the sections in a ring's directory. These calls never block, and see the tables as they were last read. */
#ifndef DEVLOG_RING_SECTIONS_H
#define DEVLOG_RING_SECTIONS_H

#include "ring/ring.h"

/* Returns the first section of that enum ring_section_kind, and stores its size in `bytes` unless that is NULL. Returns
 * NULL, with a size of 0, if the ring has none or the directory puts it out of bounds. It walks the directory, so keep
 * the result across a loop. The pointer is aligned to 16 bytes, and is valid for as long as the view. */
void *ring_section(const struct ring *ring, uint32_t kind, size_t *bytes);

/* Copies entry `index` of the directory, whatever its kind. Returns false if there is no such entry or it is out of
 * bounds. In the copy, a part that this build doesn't know has become RING_EVERYTHING. */
bool ring_section_at(const struct ring *ring, uint32_t index, struct ring_section *section);

/* The offset at which the directory ends, which in a ring without one is the end of the header. */
static inline uint64_t ring_directory_end(const struct ring_geometry *shape) {
    return sizeof(struct ring_header) + (uint64_t)shape->section_count * sizeof(struct ring_section);
}

#endif
