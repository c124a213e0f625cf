/* Fetches and clears the writers' counts of failures. */
#include "context/failure_counts.h"

#include "ring/failures.h"

/* Returns a site's words in the live ring. `site` may have come from another view. */
static struct devlog_site *words_of(const struct context *context, const struct site *site) {
    return (void *)ring_table(context->store.ring, site_offset(context->store.ring, site->number));
}

/* The addresses of a site's two counters in the writers' memory. */
struct counters {
    uint64_t tally;
    uint64_t taken;
};

static bool find_counters(struct context *context, const struct site *site, struct counters *counters) {
    const uint64_t index = site->number * sizeof(uint64_t);
    if (site->number < DEVLOG_SITE_COUNT) {
        *counters =
            (struct counters){CONTROL_ADDRESS(context, tallies) + index, CONTROL_ADDRESS(context, taken) + index};
        return true;
    }
    uint64_t overflow = 0;
    if (!context_read(context, CONTROL_ADDRESS(context, overflow), &overflow, sizeof overflow) || overflow == 0)
        return false;
    *counters = (struct counters){overflow + offsetof(struct devlog_overflow, tallies) + index,
                                  overflow + offsetof(struct devlog_overflow, taken) + index};
    return true;
}

/* Returns the next site with failures that nobody has taken. A store that lands late can lower the ring's tally, but
 * never back to the tally that was last taken. */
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
        struct counters counters;
        if (!find_counters(context, site, &counters) || !context_read(context, counters.tally, &tally, sizeof tally))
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
        struct counters counters;
        if (find_counters(context, site, &counters))
            context_write(context, counters.taken, &tally, sizeof tally);
    }
}

/* Writers may be storing the tally meanwhile, so the site is copied in whole words. */
static void copy_overflow_site(struct ring *copy, const struct ring *live, const struct site *site) {
    for (uint32_t at = 0; at < site->bytes; at += DEVLOG_SITE_GRANULE_BYTES) {
        uint8_t granule[DEVLOG_SITE_GRANULE_BYTES];
        ring_copy_shared(granule, (const uint8_t *)site_tallies(live, site) + at, sizeof granule);
        ring_patch(copy, site_offset(live, site->number) + at, granule, sizeof granule);
    }
}

struct ring *failure_counts_take(struct context *context) {
    struct ring *live = store_view(&context->store);
    if (live == NULL)
        return NULL;
    /* Writers may go on failing. Only what this copy holds is cleared, so later failures stay counted. */
    struct problem ignored;
    struct ring *copy =
        next_failed(context, live, NULL) != NULL ? ring_blank(live->header, "the ring", &ignored) : NULL;
    if (copy != NULL) {
        const struct ring_geometry *shape = &live->geometry;
        fetch(context, live);
        ring_copy_shared(ring_table(copy, shape->sites_offset), ring_table(live, shape->sites_offset),
                         shape->warps_offset - shape->sites_offset);
        ring_patch(copy, shape->heap_offset, live->heap, live->heap_bytes);
        for (const struct site *site = NULL; (site = next_failed(context, live, site)) != NULL;) {
            if (site->number >= DEVLOG_SITE_COUNT)
                copy_overflow_site(copy, live, site);
        }
        /* A dead context's failures are its post-mortem, so they stay. */
        if (STATE_LOAD(context_state(context)->error) == 0)
            clear(context, copy);
    }
    ring_close(live);
    return copy;
}
