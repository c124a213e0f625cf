/* Fetches and clears the writers' counts of failures. */
#include "context/failure_counts.h"

#include "ring/failures.h"

static struct devlog_site *words_of(const struct context *context, const struct site *site) {
    const struct ring *ring = context->store.ring;
    return (void *)ring_table(ring, ring->geometry.sites_offset + (uint64_t)site->number * DEVLOG_SITE_GRANULE_BYTES);
}

/* The next site with failures that nobody has taken. A late store can have lowered a count, but not to what it was. */
static const struct site *next_failed(const struct context *context, struct ring *view, const struct site *site) {
    while ((site = failures_next_site(view, site)) != NULL) {
        const struct devlog_site *words = words_of(context, site);
        if (__atomic_load_n(&words->tally, __ATOMIC_RELAXED) != words->total)
            break;
    }
    return site;
}

static bool fetch(struct context *context, struct ring *view) {
    for (const struct site *site = NULL; (site = next_failed(context, view, site)) != NULL;) {
        uint64_t tally;
        if (!context_read(context, CONTROL_ADDRESS(context, tallies) + site->number * sizeof tally, &tally,
                          sizeof tally))
            return false;
        __atomic_store_n(&words_of(context, site)->tally, tally, __ATOMIC_RELAXED);
    }
    return true;
}

bool failure_counts_fetch(struct context *context) {
    struct ring *view = store_view(&context->store);
    const bool fetched = view != NULL && fetch(context, view);
    ring_close(view);
    return fetched;
}

/* Moves the kept failures to a new lap, so that the old ones stop being valid, and lets each site keep more. */
static void clear(struct context *context, struct ring *view) {
    struct ring_state *state = context_state(context);
    const uint32_t position = state->kept_position + DEVLOG_SITE_COUNT;
    const uint32_t limit = position + RING_KEPT_BYTES / DEVLOG_UNIT_BYTES;
    state->kept_position = position;
    context_write(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_KEPT].ticket), &(uint64_t){position},
                  sizeof(uint64_t));
    context_write(context, CONTROL_ADDRESS(context, channels[DEVLOG_CHANNEL_KEPT].limit), &limit, sizeof limit);
    for (const struct site *site = NULL; (site = next_failed(context, view, site)) != NULL;) {
        const uint64_t tally = site_tallies(view, site)->tally;
        __atomic_store_n(&words_of(context, site)->total, tally, __ATOMIC_RELAXED);
        context_write(context, CONTROL_ADDRESS(context, taken) + site->number * sizeof tally, &tally, sizeof tally);
    }
}

struct ring *failure_counts_take(struct context *context) {
    struct ring *live = store_view(&context->store);
    if (live == NULL)
        return NULL;
    /* Writers may go on failing. What is handed over and cleared is one copy, so that later ones stay counted. */
    struct problem ignored;
    struct ring *copy =
        next_failed(context, live, NULL) != NULL ? ring_blank(live->header, "the ring", &ignored) : NULL;
    if (copy != NULL) {
        const struct ring_geometry *shape = &live->geometry;
        fetch(context, live);
        ring_copy_shared(ring_table(copy, shape->sites_offset), ring_table(live, shape->sites_offset),
                         shape->warps_offset - shape->sites_offset);
        ring_patch(copy, shape->heap_offset, live->heap, live->heap_bytes);
        /* A dead context's failures are its post-mortem, so they stay. */
        if (context_state(context)->error == 0)
            clear(context, copy);
    }
    ring_close(live);
    return copy;
}
