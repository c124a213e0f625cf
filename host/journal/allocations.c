/* Keeps the process's live allocations and its latest frees, and copies each change into every GPU's ring. */
#include "journal/allocations.h"

#include "base/clock.h"
#include "cuda/build_variant.h"
#include "journal/host_ranges.h"
#include "journal/ring_stacks.h"
#include "ring/memory_history.h"

#include <stdlib.h>

#define BUCKET_BITS 14U

struct record {
    struct ring_allocation allocation; /* Its stacks are 0, since each ring has its own offsets for them. */
    const struct stack *allocated_at;
    const struct stack *freed_at;
    struct allocation_owner owner;
    struct record *next; /* The next in its bucket while it is live, and afterwards the next that was freed. */
};

_Atomic uint64_t allocations_clock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint32_t used;
    uint32_t live;
    uint32_t unusable; /* That many records at the end have no slot in some ring. */
    uint64_t dropped;
    bool dropped_registered;
    struct record *oldest_freed;
    struct record *newest_freed;
    struct record *buckets[1U << BUCKET_BITS];
    struct record records[RING_MOST_ALLOCATIONS];
} table;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void hold_lock_across_fork(void) {
    pthread_atfork(take_lock, release_lock, release_lock);
}

static void store(uint64_t *word, uint64_t value) { // NOLINT(readability-non-const-parameter)
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static bool is_host_kind(uint32_t kind) {
    return kind == RING_MEMORY_REGISTERED || kind == RING_MEMORY_PINNED;
}

static void copy_to_ring(struct context *context, struct ring_memory *memory, const struct record *record) {
    if ((size_t)(record - table.records) >= context->launches->memory_slots) {
        table.dropped = allocations_clock;
        table.dropped_registered |= is_host_kind(record->allocation.kind);
        return;
    }
    struct ring_allocation copy = record->allocation;
    copy.allocated_at = ring_stacks_offset(context, record->allocated_at);
    copy.freed_at = ring_stacks_offset(context, record->freed_at);
    uint64_t words[sizeof copy / sizeof(uint64_t)];
    memcpy(words, &copy, sizeof copy);
    /* ORDER(allocation): a reader takes a slot only if `born` is the same before and after its copy. A free keeps
     * `born`, so `died` is stored after what it brings. */
    uint64_t *slot = &memory->allocations[record - table.records].born;
    if (*slot != copy.born)
        store(slot, 0);
    for (size_t i = sizeof words / sizeof *words; i-- > 0;)
        store(slot + i, words[i]);
}

/* A failed context's ring keeps the table as it was at the failure. `record` may be NULL. */
static void publish(const struct record *record) {
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        struct ring_memory *memory = context->launches != NULL && !context->dead ? context->launches->memory : NULL;
        if (memory == NULL)
            continue;
        if (record != NULL)
            copy_to_ring(context, memory, record);
        store(&memory->used, table.used);
        store(&memory->dropped, table.dropped);
    }
}

void allocations_mirror(struct context *context) {
    const struct memory_history history = memory_history_of(context->store.ring);
    struct ring_memory *memory = history.memory;
    take_lock();
    if (memory != NULL && context->launches->memory == NULL) {
        context->launches->memory_slots = history.slots;
        if (RING_MOST_ALLOCATIONS - history.slots > table.unusable)
            table.unusable = RING_MOST_ALLOCATIONS - (uint32_t)history.slots;
        for (uint32_t i = 0; i < table.used; ++i)
            copy_to_ring(context, memory, &table.records[i]);
        store(&memory->used, table.used);
        store(&memory->dropped, table.dropped);
        context->launches->memory = memory;
    }
    release_lock();
}

/* Returns the link to the live allocation at that address, or else the link that ends its bucket. */
static struct record **link_to(uint64_t base) {
    struct record **link = &table.buckets[base * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    while (*link != NULL && (*link)->allocation.base != base)
        link = &(*link)->next;
    return link;
}

static void retire(struct record **link, enum ring_free_order order, const struct stack *stack) {
    struct record *record = *link;
    *link = record->next;
    record->next = NULL;
    *(table.oldest_freed != NULL ? &table.newest_freed->next : &table.oldest_freed) = record;
    table.newest_freed = record;
    --table.live;
    record->allocation.died = ++allocations_clock;
    record->allocation.freed_ns = clock_wall_ns();
    record->allocation.free_order = order;
    record->freed_at = stack;
    publish(record);
}

/* The oldest free gives way first, so no free outlasts a later allocation of the same address. */
static struct record *take_record(void) {
    const uint32_t slots = RING_MOST_ALLOCATIONS - table.unusable;
    if (table.live >= slots / 4 * 3)
        return NULL;
    ++table.live;
    if (table.used < slots)
        return &table.records[table.used++];
    struct record *record = table.oldest_freed;
    table.oldest_freed = record->next;
    return record;
}

void allocations_add(uint64_t base, uint64_t bytes, enum ring_memory_kind kind, struct allocation_owner owner,
                     const struct stack *stack) {
    if (bytes == 0)
        return;
    take_lock();
    struct record **unseen_free = link_to(base);
    if (*unseen_free != NULL)
        retire(unseen_free, RING_FREED_IN_STREAM, NULL);
    const uint64_t now = ++allocations_clock;
    struct record *record = take_record();
    if (record != NULL) {
        *record = (struct record){{.born = now, .base = base, .bytes = bytes, .kind = kind}, stack, .owner = owner};
        *link_to(base) = record;
    } else {
        table.dropped = now;
        table.dropped_registered |= is_host_kind(kind);
    }
    publish(record);
    release_lock();
}

uint64_t allocations_free(uint64_t base, uint64_t called, enum ring_free_order order, const struct stack *stack) {
    take_lock();
    struct record **link = link_to(base);
    const uint64_t bytes = *link != NULL && (*link)->allocation.born <= called ? (*link)->allocation.bytes : 0;
    if (bytes != 0)
        retire(link, order, stack);
    release_lock();
    return bytes;
}

static bool is_gone(struct allocation_owner owner) {
    unsigned long long id;
    const CUresult result = driver.context_id(owner.handle, &id);
    return result == CUDA_SUCCESS ? id != owner.id : !driver_error_is_sticky(result);
}

/* Returns the owner with the lowest id above `after`, or zeros. */
static struct allocation_owner next_owner(unsigned long long after) {
    struct allocation_owner found = {0};
    take_lock();
    for (const struct record *record = table.records; record < table.records + table.used; ++record) {
        if (record->allocation.died == 0 && record->owner.id > after && (found.id == 0 || record->owner.id < found.id))
            found = record->owner;
    }
    release_lock();
    return found;
}

void allocations_check_contexts(void) {
    for (struct allocation_owner owner = next_owner(0); owner.id != 0; owner = next_owner(owner.id)) {
        if (!is_gone(owner))
            continue;
        const struct stack *stack = stack_take(0);
        take_lock();
        for (const struct record *record = table.records; record < table.records + table.used; ++record) {
            struct record **link = link_to(record->allocation.base);
            if (*link == record && record->owner.id == owner.id)
                retire(link, RING_FREED_AT_ONCE, stack);
        }
        release_lock();
    }
}

static struct ring_memory *lacks_host_memory(const struct context *context) {
    struct ring_memory *memory = context->launches != NULL ? context->launches->memory : NULL;
    return memory != NULL && !context->launches->has_host_ranges &&
                   STATE_LOAD(context_state(context)->ending) != RING_CONTEXT_GONE
               ? memory
               : NULL;
}

void allocations_note_host_memory(void) {
    struct context *context = context_first();
    while (context != NULL && lacks_host_memory(context) == NULL)
        context = context->next;
    if (context == NULL)
        return;
    struct host_ranges ranges;
    host_ranges_read(&ranges);
    take_lock();
    for (; context != NULL; context = context->next) {
        struct ring_memory *memory = lacks_host_memory(context);
        if (memory == NULL)
            continue;
        size_t count = 0;
        for (; count < ITEM_COUNT(struct ring_range, ranges.ordinary) && count < RING_HOST_RANGES; ++count) {
            store(&memory->host[count].start, ITEMS(struct ring_range, ranges.ordinary)[count].start);
            store(&memory->host[count].end, ITEMS(struct ring_range, ranges.ordinary)[count].end);
        }
        store(&memory->host_count, table.dropped_registered ? 0 : count);
        context->launches->has_host_ranges = true;
    }
    release_lock();
    host_ranges_free(&ranges);
}

struct ring_memory *allocations_copy(bool *knows_registered) {
    struct ring_memory *memory = calloc(1, sizeof *memory + RING_MOST_ALLOCATIONS * sizeof *memory->allocations);
    if (memory == NULL)
        return NULL;
    take_lock();
    memory->used = table.used;
    memory->dropped = table.dropped;
    for (uint32_t i = 0; i < table.used; ++i)
        memory->allocations[i] = table.records[i].allocation;
    *knows_registered = build_variant_wrapped && !table.dropped_registered;
    release_lock();
    return memory;
}
