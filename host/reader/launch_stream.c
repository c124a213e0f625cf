/* Gives every launch of some processes once, by merging each state of a journal with the launches that were still
 * unfinished in the state before. Both are in order of number. */
#include "reader/launch_stream.h"

#include <inttypes.h>
#include <stdlib.h>

/* A launch that may still change. Its name is in the ring's heap, which never moves. */
struct open_launch {
    struct open_launch *next;
    struct launch launch;
};

/* How far one ring's journal has been read. */
struct journal_walk {
    struct journal_walk *next;
    struct launch_stream *stream;
    const struct ring *ring;
    uint64_t changes; /* The ring's `changes` at the last pass. */
    uint64_t newest;  /* The highest number that any pass has met. */
    struct open_launch *open;
    struct open_launch **cursor; /* During a pass, the link to the first open launch that it has yet to meet. */
};

static bool may_change(const struct launch *launch) {
    return launch->state == LAUNCH_QUEUED || launch->state == LAUNCH_RUNNING ||
           (launch->state == LAUNCH_FINISHED && launch->finished_ns == 0);
}

static struct journal_walk *walk_of(struct launch_stream *launches, const struct ring *ring) {
    struct journal_walk **link = &launches->walks;
    while (*link != NULL && (*link)->ring != ring)
        link = &(*link)->next;
    if (*link == NULL && (*link = malloc(sizeof **link)) != NULL)
        **link = (struct journal_walk){.stream = launches, .ring = ring};
    return *link;
}

static void give(struct journal_walk *walk, const struct launch *launch) {
    ++walk->stream->given;
    if (walk->stream->each != NULL)
        walk->stream->each(walk->ring, launch, walk->stream->user);
}

/* Gives the open launch at the cursor, and takes it off the list. */
static void give_open(struct journal_walk *walk) {
    struct open_launch *open = *walk->cursor;
    give(walk, &open->launch);
    *walk->cursor = open->next;
    free(open);
}

/* Counts the launches up to `last` that no pass has met, but for those that were rotated away. */
static void count_missing(struct journal_walk *walk, uint64_t last) {
    const uint64_t rotated = walk->ring->rotated.last_launch, met = walk->newest > rotated ? walk->newest : rotated;
    walk->stream->missing += last > met ? last - met : 0;
}

static void meet_new(struct journal_walk *walk, const struct launch *launch) {
    count_missing(walk, launch->number - 1);
    walk->newest = launch->number;
    struct open_launch *open = may_change(launch) ? malloc(sizeof *open) : NULL;
    if (open == NULL) {
        walk->stream->out_of_memory |= may_change(launch);
        give(walk, launch);
        return;
    }
    *open = (struct open_launch){.launch = *launch};
    *walk->cursor = open;
    walk->cursor = &open->next;
}

/* Deals with the open launch at the cursor, which the pass has gone by. An archive's header may run ahead of its
 * journal, and then the launch is only out of the pass's sight. Otherwise it is gone, and its end will never be known.
 */
static void miss_open(struct journal_walk *walk) {
    struct open_launch *open = *walk->cursor;
    struct launch now;
    if (journal_get(walk->ring, open->launch.number, &now)) {
        open->launch = now;
        walk->cursor = &open->next;
        return;
    }
    if (open->launch.state != LAUNCH_FINISHED)
        open->launch.state = LAUNCH_UNTRACKED;
    give_open(walk);
}

static void meet(const struct launch *launch, void *user) {
    struct journal_walk *walk = user;
    while (*walk->cursor != NULL && (*walk->cursor)->launch.number < launch->number)
        miss_open(walk);
    struct open_launch *open = *walk->cursor;
    if (launch->number > walk->newest) {
        meet_new(walk, launch);
    } else if (open != NULL && open->launch.number == launch->number) {
        open->launch = *launch;
        if (may_change(launch))
            walk->cursor = &open->next;
        else
            give_open(walk);
    }
}

void launch_stream_collect(struct launch_stream *launches, const struct process *process) {
    launches->damaged |= process->damaged;
    for (size_t i = 0; i < process->ring_count; i++) {
        const struct ring *ring = process->rings[i];
        struct journal_walk *walk = walk_of(launches, ring);
        launches->out_of_memory |= walk == NULL;
        if (walk == NULL || (ring->changes != 0 && ring->changes == walk->changes))
            continue;
        walk->changes = ring->changes;
        walk->cursor = &walk->open;
        journal_visit(ring, meet, walk);
    }
}

void launch_stream_finish(struct launch_stream *launches) {
    while (launches->walks != NULL) {
        struct journal_walk *walk = launches->walks;
        for (walk->cursor = &walk->open; walk->open != NULL;)
            give_open(walk);
        /* A cut archive's header may count launches whose slots never came. */
        if (walk->ring->geometry.journal_slots > 0)
            count_missing(walk, walk->ring->header->state.launch_count);
        launches->walks = walk->next;
        free(walk);
    }
}

bool launch_stream_missing(const struct launch_stream *launches, struct problem *problem) {
    if (launches->missing > 0)
        problem_set(problem, "%" PRIu64 " of %" PRIu64 " launches are missing%s", launches->missing,
                    launches->missing + launches->given,
                    launches->damaged ? ""
                                      : ", because newer ones overwrote them before they were saved; to keep every "
                                        "launch, set DEVLOG_FILE to a file on a fast disk");
    return launches->missing > 0;
}
