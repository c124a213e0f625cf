/* Keeps the process's live allocations and its latest frees, and copies each change into every GPU's ring.
 *
 * The table has as many slots as the smallest ring. Live allocations may take three quarters of them, and beyond that
 * new ones are unknown. The other slots keep the latest frees.
 *
 * Any thread may make these calls. One lock guards the table. It comes before a journal's lock, and is never held
 * across a CUDA call. Only allocations_check_contexts makes one. */
#ifndef DEVLOG_JOURNAL_ALLOCATIONS_H
#define DEVLOG_JOURNAL_ALLOCATIONS_H

#include "context/context.h"
#include "stack/stack.h"

/* The memory clock, which counts allocations and frees. Only allocations.c changes it. */
extern _Atomic uint64_t allocations_clock;

/* The context with which an allocation ends. It is zeros for memory that outlives every context. */
struct allocation_owner {
    CUcontext handle;
    unsigned long long id;
};

/* `stack` may be NULL, here and below. */
void allocations_add(uint64_t base, uint64_t bytes, enum ring_memory_kind kind, struct allocation_owner owner,
                     const struct stack *stack);

/* Notes that the allocation at `base` was freed by a call that began at the time `called`. Another thread may have been
 * given the address since then. Returns the allocation's size, or 0 if it is unknown. */
uint64_t allocations_free(uint64_t base, uint64_t called, enum ring_free_order order, const struct stack *stack);

/* Asks the driver which contexts are gone, and notes their allocations as freed. */
void allocations_check_contexts(void);

/* Copies the table into a context's ring, and keeps that copy up to date until the context fails. */
void allocations_mirror(struct context *context);

/* Reads which addresses are the host's own, into every ring that doesn't have them. Call it when a context fails. */
void allocations_note_host_memory(void);

/* Returns a copy of the table with no stacks, which the caller frees, or NULL. `knows_registered` is set to whether the
 * table has all the host's memory that was registered. */
struct ring_memory *allocations_copy(bool *knows_registered);

#endif
