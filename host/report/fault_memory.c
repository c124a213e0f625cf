/* Looks up a fault's addresses in the ring's history of allocations. */
#include "report/origin_views.h"

static struct target target_at(const struct fault_memory *history, uint64_t address) {
    return memory_history_find(memory_history_of(history->ring), address, &history->times);
}

/* `is_bad` says that an access at the address is known to have faulted, so that it was not mapped then. */
static void settle(const struct fault_memory *history, uint64_t address, bool is_bad, struct inspected_memory *memory) {
    const struct target target = target_at(history, address);
    const struct ring_allocation *allocation = &target.allocation;
    const bool was_freed_since = is_bad && allocation->died != 0 && allocation->free_order < RING_FREED_IN_CAPTURE;
    if (memory->state != MEMORY_UNKNOWN && (memory->state != MEMORY_UNMAPPED || allocation->born == 0))
        return;
    if (target.state == TARGET_FREED || (target.state == TARGET_LIVE && was_freed_since))
        *memory = (struct inspected_memory){MEMORY_FREED, allocation->base, allocation->bytes};
    else if (target.state == TARGET_LIVE)
        *memory = (struct inspected_memory){MEMORY_LIVE, allocation->base, allocation->bytes};
    else if (is_bad && allocation->born != 0)
        *memory = (struct inspected_memory){MEMORY_UNMAPPED, allocation->base, allocation->bytes};
}

struct fault_memory fault_memory_gather(const struct ring *ring, const struct launch *launch,
                                        struct inspected_fault *fault) {
    struct origin origin;
    if (launch == NULL || !origin_read(ring, launch, &origin))
        return (struct fault_memory){.ring = ring, .times.launched = UINT64_MAX};
    const struct fault_memory history = {ring, origin.times, launch->queued_ns};
    const bool is_global = fault->space != SPACE_SHARED && fault->space != SPACE_LOCAL;
    for (size_t i = 0; is_global && i < fault->thread_count; ++i) {
        if (fault->threads[i].has_address)
            settle(&history, fault->threads[i].address, fault->settled && fault->kind == FAULT_ILLEGAL_ADDRESS,
                   &fault->threads[i].memory);
    }
    if (fault->pointer.argument != 0)
        settle(&history, fault->pointer.value, false, &fault->pointer.memory);
    return history;
}

bool fault_memory_is_now_host(const struct fault_memory *history, const struct inspected_memory *memory,
                              uint64_t address) {
    return history->ring != NULL && memory->state == MEMORY_FREED &&
           memory_history_is_host(memory_history_of(history->ring), address);
}

struct ring_allocation fault_memory_find(const struct fault_memory *history, const struct inspected_memory *memory) {
    if (history->ring == NULL || memory->bytes == 0)
        return (struct ring_allocation){0};
    struct ring_allocation found = target_at(history, memory->base).allocation;
    if (found.base != memory->base || found.bytes != memory->bytes)
        return (struct ring_allocation){0};
    if (memory->state != MEMORY_FREED)
        found.died = found.freed_at = 0;
    return found;
}
