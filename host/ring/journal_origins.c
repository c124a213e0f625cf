/* Reads who made a launch, and with which arguments. */
#include "ring/journal_origins.h"

#include "ring/area.h"

#include <string.h>

/* Copies a list from the heap, which is a 32-bit count and then its items. Returns false unless it is all there. */
static bool read_list(const struct ring *ring, uint32_t offset, void *items, size_t item_bytes, uint32_t most,
                      uint32_t *count) {
    const void *head = offset != 0 ? ring_heap_object(ring, offset, sizeof *count) : NULL;
    if (head == NULL)
        return false;
    memcpy(count, head, sizeof *count);
    const char *whole = *count <= most ? ring_heap_object(ring, offset, sizeof *count + *count * item_bytes) : NULL;
    if (whole != NULL)
        memcpy(items, whole + sizeof *count, *count * item_bytes);
    return whole != NULL;
}

static bool read_arguments(const struct ring *ring, uint64_t position, const struct ring_origin *stored,
                           struct origin *origin) {
    uint32_t count;
    if (stored->bytes > sizeof origin->arguments ||
        !read_list(ring, stored->parameters, origin->parameters, sizeof *origin->parameters, RING_MAX_PARAMETERS,
                   &count) ||
        (stored->bytes > 0 && !ring_area_read(ring, position + sizeof *stored, origin->arguments, stored->bytes)))
        return false;
    for (uint32_t i = 0; i < count; ++i) {
        if ((uint32_t)origin->parameters[i].offset + origin->parameters[i].bytes > stored->bytes)
            return false;
    }
    origin->parameter_count = count;
    return true;
}

static bool read_head(const struct ring *ring, uint64_t position, struct ring_origin *stored) {
    return position != 0 && ring_area_read(ring, position, stored, sizeof *stored);
}

/* The memory clock when a graph's first kernel was made. If that is unknown, no free counts as later. */
static uint64_t graph_began(const struct ring *ring, const struct launch *node) {
    struct launch first;
    struct ring_origin stored;
    return journal_get_node(ring, node, 1, &first) && read_head(ring, first.node_origin, &stored) ? stored.clock
                                                                                                  : UINT64_MAX;
}

bool origin_read(const struct ring *ring, const struct launch *launch, struct origin *origin) {
    memset(origin, 0, offsetof(struct origin, parameters));
    struct ring_origin stored;
    if (!read_head(ring, launch->origin, &stored))
        return false;
    origin->times.launched = stored.clock;
    origin->times.is_recent = launch->state != LAUNCH_FINISHED;
    if (launch->node != 0) {
        origin->replay_stack = stored.stack;
        if (!read_head(ring, launch->node_origin, &stored))
            return true;
        /* A node whose making devlog didn't see has no stack, and its clock is only that of the instantiation. */
        origin->times.is_node = stored.stack != 0;
        origin->times.captured = stored.clock;
        origin->times.graph_began = graph_began(ring, launch);
    }
    origin->stack = stored.stack;
    origin->forward_stack = stored.forward_stack;
    origin->has_arguments =
        read_arguments(ring, launch->node != 0 ? launch->node_origin : launch->origin, &stored, origin);
    return true;
}

static uint32_t stack_of(const struct ring *ring, const struct launch *launch) {
    struct ring_origin stored;
    return read_head(ring, launch->node != 0 ? launch->node_origin : launch->origin, &stored) ? stored.stack : 0;
}

bool origin_has_same_stack(const struct ring *ring, const struct launch *one, const struct launch *other) {
    const uint32_t stack = stack_of(ring, one);
    return stack != 0 && stack == stack_of(ring, other);
}

enum origin_match origin_has_arguments(const struct ring *ring, const struct launch *launch, const void *arguments,
                                       size_t bytes) {
    struct origin origin;
    if (!origin_read(ring, launch, &origin) || !origin.has_arguments)
        return ORIGIN_UNKNOWN;
    enum origin_match match = ORIGIN_MATCHES;
    for (uint32_t i = 0; i < origin.parameter_count; ++i) {
        const struct ring_parameter at = origin.parameters[i];
        if ((size_t)at.offset + at.bytes > bytes)
            match = ORIGIN_UNKNOWN;
        else if (memcmp(origin.arguments + at.offset, (const char *)arguments + at.offset, at.bytes) != 0)
            return ORIGIN_DIFFERS;
    }
    return match;
}

size_t origin_stack(const struct ring *ring, uint32_t stack, struct host_frame frames[RING_MAX_FRAMES]) {
    uint32_t offsets[RING_MAX_FRAMES];
    uint32_t count;
    if (!read_list(ring, stack, offsets, sizeof *offsets, RING_MAX_FRAMES, &count))
        return 0;
    for (uint32_t i = 0; i < count; ++i) {
        struct ring_frame frame;
        const void *stored = ring_heap_object(ring, offsets[i], sizeof frame);
        if (stored == NULL)
            return i;
        memcpy(&frame, stored, sizeof frame);
        frames[i] = (struct host_frame){.function = ring_heap_text(ring, frame.function),
                                        .file = ring_heap_text(ring, frame.file),
                                        .binary = ring_heap_text(ring, frame.binary),
                                        .line = frame.line,
                                        .address = frame.address,
                                        .is_python = frame.language == RING_PYTHON};
    }
    return count;
}
