/* Gives every launch of some processes once, though a journal holds only the latest at any moment. */
#include "reader/launch_stream.h"

#include <stdlib.h>
#include <string.h>

/* A launch that may still change. It has its own copy of the name, as it may outlast the journal's. */
struct open_launch {
    struct open_launch *next;
    struct launch launch;
    char name[];
};

struct journal_walk {
    struct journal_walk *next;
    const struct ring *ring;
    uint64_t seen;
    struct open_launch *open;
};

static bool may_change(const struct launch *launch) {
    return launch->state == LAUNCH_QUEUED || launch->state == LAUNCH_RUNNING ||
           (launch->state == LAUNCH_FINISHED && launch->finished_ns == 0);
}

static struct journal_walk *walk_of(struct launch_stream *launches, const struct ring *ring) {
    struct journal_walk **link = &launches->walks;
    while (*link != NULL && (*link)->ring != ring)
        link = &(*link)->next;
    if (*link == NULL)
        *link = calloc(1, sizeof **link);
    if (*link != NULL)
        (*link)->ring = ring;
    return *link;
}

static void keep(struct open_launch *open, const struct launch *launch) {
    open->launch = *launch;
    open->launch.name = open->name;
    open->launch.reason = "";
}

/* Returns the end of the list. */
static struct open_launch **review_open(struct launch_stream *launches, struct journal_walk *walk) {
    struct open_launch **link = &walk->open;
    while (*link != NULL) {
        struct open_launch *open = *link;
        struct launch now;
        if (!journal_get(walk->ring, open->launch.number, &now)) {
            now = open->launch;
            if (now.state != LAUNCH_FINISHED)
                now.state = LAUNCH_UNTRACKED; /* It left the journal, so its end is unknown. */
        } else if (may_change(&now)) {
            keep(open, &now);
            link = &open->next;
            continue;
        }
        launches->each(walk->ring, &now, launches->user);
        *link = open->next;
        free(open);
    }
    return link;
}

static bool walk_journal(struct launch_stream *launches, struct journal_walk *walk) {
    struct open_launch **end = review_open(launches, walk);
    const uint64_t count = walk->ring->header->state.launch_count, slots = walk->ring->geometry.journal_slots;
    if (count > slots && walk->seen < count - slots)
        walk->seen = count - slots;
    for (uint64_t number = walk->seen; number < count;) {
        struct launch launch;
        /* An archive may have a header that counts launches whose slots are still to come. */
        if (!journal_get(walk->ring, ++number, &launch))
            continue;
        walk->seen = number;
        if (!may_change(&launch)) {
            launches->each(walk->ring, &launch, launches->user);
            continue;
        }
        const size_t name_bytes = strlen(launch.name) + 1;
        struct open_launch *open = *end = calloc(1, sizeof *open + name_bytes);
        if (open == NULL)
            return false;
        memcpy(open->name, launch.name, name_bytes);
        keep(open, &launch);
        end = &open->next;
    }
    return true;
}

void launch_stream_collect(struct launch_stream *launches, const struct process *process) {
    for (size_t i = 0; i < process->ring_count; i++) {
        struct journal_walk *walk = walk_of(launches, process->rings[i]);
        if (walk == NULL || !walk_journal(launches, walk))
            launches->out_of_memory = true;
    }
}

void launch_stream_finish(struct launch_stream *launches) {
    while (launches->walks != NULL) {
        struct journal_walk *walk = launches->walks;
        while (walk->open != NULL) {
            struct open_launch *open = walk->open;
            launches->each(walk->ring, &open->launch, launches->user);
            walk->open = open->next;
            free(open);
        }
        launches->walks = walk->next;
        free(walk);
    }
}
