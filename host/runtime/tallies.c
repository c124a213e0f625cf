/* Fetches and clears the writers' counts of failures. */
#include "runtime/tallies.h"

#include "ring/failures.h"
#include "runtime/accessors.h"

static struct devlog_site *words_of(const struct device *device, const struct site *site) {
    const struct ring *ring = device->store.ring;
    return (void *)ring_table(ring, ring->geometry.sites_offset + (uint64_t)site->number * DEVLOG_SITE_GRANULE_BYTES);
}

/* The next site with failures that nobody has taken. A late store can have lowered a count, but not to what it was. */
static const struct site *next_failed(const struct device *device, struct ring *view, const struct site *site) {
    while ((site = failures_next_site(view, site)) != NULL) {
        const struct devlog_site *words = words_of(device, site);
        if (__atomic_load_n(&words->tally, __ATOMIC_RELAXED) != words->total)
            break;
    }
    return site;
}

static bool fetch(struct device *device, struct ring *view) {
    for (const struct site *site = NULL; (site = next_failed(device, view, site)) != NULL;) {
        uint64_t tally;
        if (!device_read(device, CONTROL_ADDRESS(device, tallies) + site->number * sizeof tally, &tally, sizeof tally))
            return false;
        __atomic_store_n(&words_of(device, site)->tally, tally, __ATOMIC_RELAXED);
    }
    return true;
}

bool tallies_fetch(struct device *device) {
    struct ring *view = store_view(&device->store);
    const bool fetched = view != NULL && fetch(device, view);
    ring_close(view);
    return fetched;
}

struct taker {
    devlog_callback each;
    void *user;
    size_t count;
};

static void hand_over(const struct failure *failure, void *context) {
    struct taker *taker = context;
    taker->count += failure->count;
    if (taker->each == NULL || failure->record_count == 0)
        return;
    const struct devlog_record *records[DEVLOG_KEPT_FAILURES];
    for (uint32_t i = 0; i < failure->record_count; ++i)
        records[i] = &failure->records[i];
    accessors_failure_count = failure->count;
    taker->each(records, failure->record_count, taker->user);
    accessors_failure_count = 0;
}

/* Moves the kept failures to a new lap, so that the old ones stop being valid, and lets each site keep more. */
static void clear(struct device *device, struct ring *view) {
    struct ring_state *state = device_state(device);
    const uint32_t position = state->kept_position + DEVLOG_SITE_COUNT;
    const uint32_t limit = position + RING_KEPT_BYTES / DEVLOG_UNIT_BYTES;
    state->kept_position = position;
    device_write(device, CONTROL_ADDRESS(device, channels[DEVLOG_CHANNEL_KEPT].ticket), &(uint64_t){position},
                 sizeof(uint64_t));
    device_write(device, CONTROL_ADDRESS(device, channels[DEVLOG_CHANNEL_KEPT].limit), &limit, sizeof limit);
    for (const struct site *site = NULL; (site = next_failed(device, view, site)) != NULL;) {
        const uint64_t tally = site_tallies(view, site)->tally;
        __atomic_store_n(&words_of(device, site)->total, tally, __ATOMIC_RELAXED);
        device_write(device, CONTROL_ADDRESS(device, taken) + site->number * sizeof tally, &tally, sizeof tally);
    }
}

struct ring *tallies_take(struct device *device) {
    struct ring *live = store_view(&device->store);
    if (live == NULL)
        return NULL;
    /* Writers may go on failing. What is handed over and cleared is one copy, so that later ones stay counted. */
    struct problem ignored;
    struct ring *copy = next_failed(device, live, NULL) != NULL ? ring_blank(live->header, "the ring", &ignored) : NULL;
    if (copy != NULL) {
        const struct ring_geometry *shape = &live->geometry;
        fetch(device, live);
        ring_copy_shared(ring_table(copy, shape->sites_offset), ring_table(live, shape->sites_offset),
                         shape->warps_offset - shape->sites_offset);
        ring_patch(copy, shape->heap_offset, live->heap, live->heap_bytes);
        /* A dead context's failures are its post-mortem, so they stay. */
        if (device_state(device)->error == 0)
            clear(device, copy);
    }
    ring_close(live);
    return copy;
}

size_t tallies_hand_over(struct ring *taken, devlog_callback each, void *user) {
    struct taker taker = {each, user, 0};
    if (taken != NULL)
        failures_visit(taken, hand_over, &taker);
    ring_close(taken);
    return taker.count;
}
