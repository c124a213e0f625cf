/* Copies stacks into a context's ring, each once. Any thread may make these calls, without the journal's lock. */
#ifndef DEVLOG_JOURNAL_RING_STACKS_H
#define DEVLOG_JOURNAL_RING_STACKS_H

#include "journal/journal.h"

/* The slow path of ring_stacks_offset. It takes the journal's lock. */
uint32_t ring_stacks_add(struct context *context, const struct stack *stack);

/* Returns the stack's offset in the ring's heap. That is 0 for NULL, and once stacks have used their share of it. */
static inline uint32_t ring_stacks_offset(struct context *context, const struct stack *stack) {
    if (stack == NULL)
        return 0;
    const uint32_t offset = atomic_load_explicit(&context->launches->stack_offsets[stack->id], memory_order_acquire);
    return offset != 0 ? offset : ring_stacks_add(context, stack);
}

#endif
