/* Tells whether a GPU has work in flight, and whether any of it has moved. */
#include "ring/activity.h"

#include "ring/journal.h"
#include "ring/marks.h"

static void note_inside(const struct sighting *sighting, void *inside) {
    *(bool *)inside |= sighting->inside;
}

bool activity_in_flight(struct ring *ring) {
    bool busy =
        journal_running(ring, NULL, 0) > 0 || __atomic_load_n(&ring->header->state.waiting, __ATOMIC_RELAXED) != 0;
    if (!busy)
        marks_visit(ring, note_inside, &busy);
    return busy;
}

static void note_untracked(const struct launch *launch, void *any) {
    *(bool *)any |= launch->state == LAUNCH_UNTRACKED;
}

bool activity_may_be_in_flight(struct ring *ring) {
    bool busy = activity_in_flight(ring);
    if (!busy)
        journal_visit(ring, note_untracked, &busy);
    return busy;
}

uint64_t activity_digest(const struct ring *ring) {
    uint64_t digest = marks_digest(ring) + (uint64_t)__atomic_load_n(&ring->header->state.moved_ns, __ATOMIC_RELAXED);
    /* A light journal sees no launch end, so there it counts as movement that the program makes another. */
    if (__atomic_load_n(&ring->header->state.waiting, __ATOMIC_RELAXED) != 0)
        digest += __atomic_load_n(&ring->header->state.launch_count, __ATOMIC_RELAXED);
    const uint32_t *branches = (const void *)ring_table(ring, ring->geometry.branches_offset);
    for (uint32_t i = 0; i < ring->geometry.branch_count; ++i)
        digest += (uint64_t)__atomic_load_n(&branches[i], __ATOMIC_RELAXED) * (2 * i + 1);
    return digest;
}
