/* Writes launches, names and graphs into a context's ring. */
#include "journal/slots.h"

#include "base/clock.h"
#include "base/doze.h"
#include "base/hash.h"
#include "base/notice.h"
#include "ring/journal_slots.h"

#include <inttypes.h>
#include <stdio.h>

#define PREFETCHED_BYTES 256U

static struct ring_launch *own_slot(const struct context *context, uint64_t number) {
    const struct ring *ring = context->store.ring;
    return (struct ring_launch *)(void *)ring_table(ring, ring->geometry.journal_offset) +
           number % ring->geometry.journal_slots;
}

static uint64_t number_in(const struct ring_launch *slot) {
    return __atomic_load_n(&slot->number, __ATOMIC_ACQUIRE);
}

/* ORDER(slot): a reader takes a slot only if its number is the same before and after the copy. */
static void store_slot(struct ring_launch *slot, const struct ring_launch *launch) {
    __atomic_store_n(&slot->number, 0, __ATOMIC_RELAXED);
    for (size_t at = sizeof slot->number; at < sizeof *slot; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)launch + at, sizeof word);
        __atomic_store_n((uint64_t *)(void *)((char *)slot + at), word, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&slot->number, launch->number, __ATOMIC_RELEASE);
}

static bool is_unfinished(const struct context *context, const struct ring_launch *slot) {
    return (slot->flags & (RING_LAUNCH_REFUSED | RING_LAUNCH_CAPTURED | RING_LAUNCH_UNTRACKED)) == 0 &&
           slot->number > journal_finished_on(context->store.ring, slot->track);
}

static bool is_first_on_track(const struct context *context, const struct ring_launch *slot) {
    return slot->previous <= journal_finished_on(context->store.ring, slot->track);
}

/* An unfinished launch may be the one that dies, so it outlives its slot. Where there is no room for all, the oldest
 * stay, since they run first, and one that is running displaces one that is queued. */
static void hold(struct context *context, const struct ring_launch *slot) {
    struct ring_launch *place = NULL;
    for (uint32_t attempt = 0; attempt < RING_HELD_TRIES; ++attempt) {
        struct ring_launch *held = &context->launches->streams->held[ring_held_slot(slot->number, attempt)];
        if (!is_unfinished(context, held)) {
            place = held;
            break;
        }
        if (is_first_on_track(context, slot) && !is_first_on_track(context, held) &&
            (place == NULL || held->number > place->number))
            place = held;
    }
    struct ring_launch copy;
    ring_copy_shared(&copy, slot, sizeof copy);
    if (place != NULL)
        store_slot(place, &copy);
}

/* The journal and the area are too large to stay in the cache, and releasing a lock waits for the stores before it. So
 * the memory that the next launch will write is fetched while the program makes this one. */
static void prefetch_next(const struct context *context, const struct ring_launch *launch, size_t origin_bytes) {
    const struct ring *ring = context->store.ring;
    const char *slot = (const char *)own_slot(context, launch->number + 1);
    __builtin_prefetch(slot, 1);
    __builtin_prefetch(slot + sizeof *launch - 1, 1);
    for (size_t at = 0; at < PREFETCHED_BYTES; at += 64)
        __builtin_prefetch(ring->area + ((launch->position + origin_bytes + at) & (ring->geometry.area_bytes - 1)), 1);
}

void slots_enter(struct context *context, struct ring_launch *launch, const struct ring_origin *origin,
                 uint64_t chain_waits_for) {
    pthread_mutex_lock(&context->launches->lock);
    launch->flags |= RING_LAUNCH_HAS_ORIGIN;
    launch->position = store_area_add(&context->store, origin, sizeof *origin + origin->bytes);
    launch->number = ++context->launches->count;
    launch->queued_ns = clock_wall_ns();
    const uint64_t span = launch->number - chain_waits_for;
    if ((launch->flags & RING_LAUNCH_DEPENDENT) != 0)
        launch->chain_span = span < UINT32_MAX ? (uint32_t)span : UINT32_MAX;
    struct ring_launch *slot = own_slot(context, launch->number);
    if (is_unfinished(context, slot))
        hold(context, slot);
    store_slot(slot, launch);
    __atomic_store_n(&context_state(context)->launch_count, launch->number, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&context->launches->lock);
    prefetch_next(context, launch, sizeof *origin + origin->bytes);
    doze_rouse();
}

static struct ring_launch *find_slot(const struct context *context, uint64_t number) {
    struct ring_launch *slot = own_slot(context, number);
    for (uint32_t attempt = 0; number_in(slot) != number && attempt < RING_HELD_TRIES; ++attempt)
        slot = &context->launches->streams->held[ring_held_slot(number, attempt)];
    return number_in(slot) == number ? slot : NULL;
}

uint64_t slots_note_finished(struct context *context, uint64_t number, int64_t wall_ns) {
    struct ring_launch *slot = find_slot(context, number);
    const uint64_t previous = slot != NULL ? __atomic_load_n(&slot->previous, __ATOMIC_ACQUIRE) : 0;
    if (slot == NULL || number_in(slot) != number || previous >= number)
        return 0;
    __atomic_store_n(&slot->finished_ns, wall_ns, __ATOMIC_RELAXED);
    return previous;
}

/* Counts a refusal among those of its kind, and returns whether it is the first of a kind that there is room for. */
static bool keep_refusal(struct ring_header *header, const struct ring_launch *launch) {
    for (uint32_t i = 0; i < RING_REFUSALS; ++i) {
        struct ring_refusal *kept = &header->refusals[i];
        if (i == header->state.refusal_count) {
            *kept = (struct ring_refusal){*launch, 1};
            __atomic_store_n(&header->state.refusal_count, i + 1, __ATOMIC_RELEASE);
            return true;
        }
        if (kept->first.kernel.name == launch->kernel.name && kept->first.detail == launch->detail) {
            __atomic_store_n(&kept->count, kept->count + 1, __ATOMIC_RELAXED);
            break;
        }
    }
    return false;
}

void slots_refuse(struct context *context, struct ring_launch *launch, const struct refused_launch *refused) {
    /* With a sticky error the launch is not at fault. It is only the first to hear of an earlier one. */
    const bool too_late = context->dead;
    struct problem reason = {"the context had already failed"};
    if (!too_late)
        refusal_explain(context, &launch->kernel, refused, &reason);
    launch->flags |= RING_LAUNCH_REFUSED;
    launch->detail = slots_add_text(context, reason.text);

    pthread_mutex_lock(&context->launches->lock);
    struct ring_launch *slot = find_slot(context, launch->number);
    if (slot != NULL)
        store_slot(slot, launch);
    const bool is_news = !too_late && keep_refusal(context->store.ring->header, launch);
    pthread_mutex_unlock(&context->launches->lock);
    if (is_news)
        notice("launch %" PRIu64 ", %.200s, never ran: %s", launch->number,
               (launch->flags & RING_LAUNCH_GRAPH) != 0 ? "a graph"
                                                        : ring_heap_text(context->store.ring, launch->kernel.name),
               reason.text);
}

uint32_t slots_add_to_heap(struct context *context, const void *bytes, size_t size) {
    struct launches *launches = context->launches;
    uint32_t *known = &launches->texts[hash_text(0, bytes, size) % (sizeof launches->texts / sizeof *known)];
    pthread_mutex_lock(&launches->lock);
    const void *stored = ring_heap_object(context->store.ring, *known, size);
    if (stored == NULL || memcmp(stored, bytes, size) != 0)
        *known = store_heap_add(&context->store, bytes, size);
    const uint32_t offset = *known;
    pthread_mutex_unlock(&launches->lock);
    return offset;
}

uint32_t slots_add_text(struct context *context, const char *text) {
    char cut[RING_MAX_TEXT_BYTES];
    if (snprintf(cut, sizeof cut, "%s", text) >= (int)sizeof cut)
        memcpy(cut + sizeof cut - sizeof "...", "...", sizeof "...");
    return slots_add_to_heap(context, cut, strlen(cut) + 1);
}

uint64_t slots_add_to_area(struct context *context, const void *bytes, size_t size) {
    pthread_mutex_lock(&context->launches->lock);
    const uint64_t position = store_area_add(&context->store, bytes, size);
    pthread_mutex_unlock(&context->launches->lock);
    return position;
}

uint32_t slots_take_branches(struct context *context, uint32_t pairs) {
    bool *taken = context->launches->pair_taken;
    uint32_t first = NO_BRANCH;
    pthread_mutex_lock(&context->launches->lock);
    for (uint32_t end = 1, run = 0; first == NO_BRANCH && end <= JOURNAL_BRANCH_PAIRS; ++end) {
        run = taken[end - 1] ? 0 : run + 1;
        if (run == pairs) {
            memset(taken + end - pairs, true, pairs);
            first = 2 * (end - pairs);
        }
    }
    pthread_mutex_unlock(&context->launches->lock);
    return first;
}

void slots_free_branches(struct context *context, uint32_t first, uint32_t pairs) {
    pthread_mutex_lock(&context->launches->lock);
    memset(context->launches->pair_taken + first / 2, false, pairs);
    pthread_mutex_unlock(&context->launches->lock);
}
