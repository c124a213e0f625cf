/* Finds the sections in a ring's directory. A kernel can overwrite the directory, so each look checks it afresh. */
#include "ring/sections.h"

bool ring_section_at(const struct ring *ring, uint32_t index, struct ring_section *section) {
    const struct ring_geometry *shape = &ring->geometry;
    if (index >= shape->section_count)
        return false;
    ring_copy_shared(section, ring_table(ring, sizeof(struct ring_header) + index * sizeof *section), sizeof *section);
    if (section->part > RING_EVERYTHING)
        section->part = RING_EVERYTHING;
    const uint64_t warps_end = shape->warps_offset + (uint64_t)shape->warp_slots * sizeof(struct devlog_warp);
    return section->offset >= warps_end && section->offset <= shape->data_offset &&
           section->offset % DEVLOG_UNIT_BYTES == 0 && section->bytes <= shape->data_offset - section->offset;
}

void *ring_section(const struct ring *ring, uint32_t kind, size_t *bytes) {
    struct ring_section section;
    bool found = false;
    for (uint32_t i = 0; !found && i < ring->geometry.section_count; ++i)
        found = ring_section_at(ring, i, &section) && section.kind == kind;
    if (bytes != NULL)
        *bytes = found ? section.bytes : 0;
    return found ? ring_table(ring, section.offset) : NULL;
}
