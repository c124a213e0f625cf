/* Copies stacks into a context's ring, each once. */
#include "journal/ring_stacks.h"

#include "journal/slots.h"

_Static_assert(STACK_MOST_DEPTH <= RING_MAX_FRAMES, "a reader takes every stack that is written");

static uint32_t add_text(struct context *context, const char *text) {
    return text[0] != '\0' ? slots_add_text(context, text) : 0;
}

static uint32_t frame_offset(struct context *context, const struct stack_frame *frame) {
    _Atomic uint32_t *known = &context->launches->frame_offsets[frame->id];
    if (*known == 0) {
        const struct ring_frame stored = {.function = add_text(context, frame->function),
                                          .file = add_text(context, frame->file),
                                          .line = frame->line,
                                          .language = frame->is_python ? RING_PYTHON : RING_NATIVE,
                                          .binary = add_text(context, frame->binary),
                                          .address = frame->address};
        *known = slots_add_to_heap(context, &stored, sizeof stored);
    }
    return *known;
}

/* The rest of the heap is kept for kernels' names, and for an inspection. A small area means that memory is scarce. */
static bool has_room(const struct ring *ring) {
    const size_t used = ring_heap_bytes(ring);
    return used < RING_MAX_HEAP_BYTES / 4 * 3 && used < 2 * ring->geometry.area_bytes;
}

uint32_t ring_stacks_add(struct context *context, const struct stack *stack) {
    if (!has_room(context->store.ring))
        return 0;
    uint32_t words[1 + STACK_MOST_DEPTH] = {stack->depth};
    for (uint32_t i = 0; i < stack->depth; ++i) {
        if ((words[1 + i] = frame_offset(context, stack->frames[i])) == 0)
            return 0;
    }
    const uint32_t offset = slots_add_to_heap(context, words, (1 + stack->depth) * sizeof *words);
    context->launches->stack_offsets[stack->id] = offset;
    return offset;
}
