/* Keeps objects for the life of the process, and finds them by a 64-bit hash, which stands for the whole object.
 *
 * Finding takes no lock. Everything else here needs the room's one lock, which is never held across a call that takes
 * the loader's lock. Objects never change once they are in a table. */
#ifndef DEVLOG_STACK_INTERNED_H
#define DEVLOG_STACK_INTERNED_H

#include "stack/stack.h"

#include <stdatomic.h>
#include <stddef.h>

#define INTERNED_BUCKET_BITS 13U

/* Each object begins with this. */
struct interned {
    const struct interned *next;
    uint64_t key;
};

struct interned_table {
    _Atomic(const struct interned *) buckets[1U << INTERNED_BUCKET_BITS];
};

static inline uint64_t interned_mix(uint64_t key, uint64_t word) {
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 29;
}

/* Returns NULL if the table has no such object. */
static inline const void *interned_find(struct interned_table *table, uint64_t key) {
    const struct interned *object =
        atomic_load_explicit(&table->buckets[key >> (64 - INTERNED_BUCKET_BITS)], memory_order_acquire);
    while (object != NULL && object->key != key)
        object = object->next;
    return object;
}

void interned_lock(void);
void interned_unlock(void);

/* Returns zeroed memory that is never freed, or NULL once the room's 32 MiB are used. */
void *interned_allocate(size_t bytes);

/* Whether an allocation has failed, or the stacks have run out of ids. This needs no lock. */
bool interned_is_full(void);

void interned_add(struct interned_table *table, struct interned *object, uint64_t key);

/* Each of these returns the one copy of what it is given. Without room, the text is empty and the others are NULL. */
const char *interned_text(const char *text);
const struct stack_frame *interned_frame(struct stack_frame frame);
const struct stack *interned_stack(const struct stack_frame *const *frames, uint32_t depth);

/* The stack that has this id, or NULL. This needs no lock. */
const struct stack *interned_stack_by_id(uint32_t id);

#endif
