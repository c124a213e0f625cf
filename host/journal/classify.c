/* Tells an inspection what lies at an address. */
#include "journal/classify.h"

#include "journal/allocations.h"
#include "journal/host_ranges.h"
#include "journal/journal.h"
#include "ring/journal_origins.h"

#include <stdlib.h>

struct classifier {
    struct ring_memory *memory;
    struct host_ranges ranges;
    bool has_ranges;
    bool host_is_unreachable; /* A GPU sees none of the host's ordinary memory but what `memory` lists. */
    uint64_t earliest;        /* The memory clock at the oldest launch that may have been running, */
    uint64_t latest;          /* and now. */
};

static void note_if_unfinished(const struct launch *launch, void *user) {
    uint64_t *oldest = user;
    if (*oldest == 0 && (launch->state == LAUNCH_RUNNING || launch->state == LAUNCH_UNTRACKED))
        *oldest = launch->number;
}

static void note_launches(struct classifier *classifier, const struct ring *ring) {
    struct origin origin;
    struct launch launch;
    uint64_t oldest = 0;
    journal_visit(ring, note_if_unfinished, &oldest);
    if (oldest == 0)
        return;
    const uint64_t clock =
        journal_get(ring, oldest, &launch) && origin_read(ring, &launch, &origin) ? origin.times.launched : 0;
    classifier->earliest = clock < classifier->earliest ? clock : classifier->earliest;
}

struct classifier *classifier_open(void) {
    struct classifier *classifier = calloc(1, sizeof *classifier);
    if (classifier == NULL || (classifier->memory = allocations_copy(&classifier->host_is_unreachable)) == NULL) {
        free(classifier);
        return NULL;
    }
    classifier->has_ranges = host_ranges_read(&classifier->ranges);
    allocations_note_host_memory();
    classifier->earliest = classifier->latest = allocations_clock;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->launches == NULL || STATE_LOAD(context_state(context)->ending) == RING_CONTEXT_GONE)
            continue;
        classifier->host_is_unreachable &= !context->launches->sees_pageable_memory;
        note_launches(classifier, context->store.ring);
    }
    return classifier;
}

void classifier_close(struct classifier *classifier) {
    if (classifier == NULL)
        return;
    host_ranges_free(&classifier->ranges);
    free(classifier->memory);
    free(classifier);
}

static struct target target_at(const struct classifier *classifier, uint64_t address, uint64_t clock) {
    return memory_history_find((struct memory_history){classifier->memory, RING_MOST_ALLOCATIONS}, address,
                               &(struct memory_times){.launched = clock});
}

/* Whether any allocation, live or lately freed, has some of the range. */
static bool touches_allocation(const struct classifier *classifier, uint64_t address, uint64_t bytes) {
    for (uint64_t i = 0; i < classifier->memory->used; ++i) {
        const struct ring_allocation *allocation = &classifier->memory->allocations[i];
        if ((allocation->died == 0 || allocation->died > classifier->earliest) &&
            (allocation_holds(allocation, address) || allocation->base - address < bytes))
            return true;
    }
    return false;
}

/* The host runs ahead of the GPU. So memory that it has freed in a stream's order may still have been live for the
 * kernel, and an address that it has been given again may have been dead. */
static enum memory_state state_in(const struct classifier *classifier, const struct target *now, uint64_t address) {
    const struct ring_allocation *allocation = &now->allocation;
    if (now->state == TARGET_FREED)
        return allocation->free_order == RING_FREED_AT_ONCE || allocation->died <= classifier->earliest
                   ? MEMORY_FREED
                   : MEMORY_UNKNOWN;
    return allocation->born <= classifier->earliest ||
                   target_at(classifier, address, classifier->earliest).state != TARGET_FREED
               ? MEMORY_LIVE
               : MEMORY_UNKNOWN;
}

static enum memory_state state_outside(const struct classifier *classifier, uint64_t address, uint64_t bytes) {
    if (!classifier->has_ranges || host_ranges_overlap(&classifier->ranges.other, address, bytes) != 0 ||
        touches_allocation(classifier, address, bytes))
        return MEMORY_UNKNOWN;
    const uint64_t host_bytes = host_ranges_overlap(&classifier->ranges.ordinary, address, bytes);
    if (host_bytes != 0 && !classifier->host_is_unreachable)
        return MEMORY_UNKNOWN;
    return host_bytes == bytes ? MEMORY_HOST : MEMORY_UNMAPPED;
}

struct inspected_memory classifier_classify(void *user, uint64_t address, uint64_t bytes) {
    const struct classifier *classifier = user;
    if (classifier == NULL || bytes == 0)
        return (struct inspected_memory){0};
    const struct target now = target_at(classifier, address, classifier->latest);
    const struct ring_allocation *allocation = &now.allocation;
    const bool is_inside = allocation_holds(allocation, address) && allocation_holds(allocation, address + bytes - 1);
    /* The host may have mapped memory of its own where the GPU's was. That matters if the GPU can reach it. */
    const bool stays_freed = classifier->host_is_unreachable && allocation->kind != RING_MEMORY_REGISTERED;
    if (is_inside && (now.state == TARGET_LIVE || stays_freed ||
                      host_ranges_overlap(&classifier->ranges.ordinary, address, bytes) == 0))
        return (struct inspected_memory){state_in(classifier, &now, address), allocation->base, allocation->bytes};
    const enum memory_state state = state_outside(classifier, address, bytes);
    return state == MEMORY_UNMAPPED && now.state == TARGET_UNKNOWN
               ? (struct inspected_memory){state, allocation->base, allocation->bytes}
               : (struct inspected_memory){.state = state};
}
