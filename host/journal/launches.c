/* A context's journal of launches, as the rest of the library sees it. */
#include "journal/launches.h"

#include "base/clock.h"
#include "base/loader_lock.h"
#include "cuda/build_variant.h"
#include "journal/slots.h"
#include "journal/tracks.h"
#include "ring/journal_slots.h"

#include <stdlib.h>

#define BUSY_POLL_NS (5 * NS_PER_MS)
#define IDLE_POLL_NS (40 * NS_PER_MS)

bool launches_attach(struct context *context, bool is_light, struct problem *problem) {
    struct launches *launches = calloc(1, sizeof *launches);
    if (launches == NULL)
        return problem_set(problem, "there is no memory to start logging");
    launches->is_light = is_light;
    launches->streams = journal_streams(context->store.ring);
    pthread_mutex_init(&launches->lock, NULL);
    pthread_mutex_init(&launches->poll_lock, NULL);
    pthread_mutex_init(&launches->kernels.lock, NULL);
    context->launches = launches;
    return true;
}

int64_t launches_poll(struct context *context) {
    if (context->launches == NULL || context->dead)
        return IDLE_POLL_NS;
    return tracks_poll(context) ? BUSY_POLL_NS : IDLE_POLL_NS;
}

void launches_poll_if_cheap(struct context *context) {
    if (context->launches != NULL)
        tracks_poll_if_cheap(context);
}

void launches_pause_polls(void) {
    ++tracks_pauses;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->launches != NULL && lock_unless_loading(&context->launches->poll_lock))
            pthread_mutex_unlock(&context->launches->poll_lock);
    }
}

void launches_resume_polls(void) {
    --tracks_pauses;
}

bool launches_in_flight(const struct context *context) {
    for (uint32_t i = 0; i < context->launches->track_count; ++i) {
        const struct track *track = context->launches->tracks[i];
        if (track_newest(track) > track_finished(track))
            return true;
    }
    return false;
}

bool launches_have_all_ended(unsigned long long context_id) {
    const struct context *context = context_first();
    while (context != NULL && (context->launches == NULL || context->id != context_id || !context->logging))
        context = context->next;
    if (context == NULL || context->launches->is_light || !build_variant_wrapped)
        return false;
    for (uint32_t i = 0; i < context->launches->track_count; ++i) {
        const struct track *track = context->launches->tracks[i];
        if (track_newest(track) > track_finished(track) && track_newest(track) > track->said_finished)
            return false;
    }
    return true;
}

bool launches_note_finished(struct context *context, int64_t wall_ns) {
    bool any = false;
    for (uint32_t i = 0; i < context->launches->track_count; ++i) {
        struct track *track = context->launches->tracks[i];
        const uint64_t finished = track_finished(track);
        for (uint64_t number = finished; number > track->noted;)
            number = slots_note_finished(context, number, wall_ns);
        any |= finished != track->noted;
        track->noted = finished;
    }
    return any;
}

bool launches_serve_graphs(struct context *context) {
    return context->launches->graphs_served != 0 || context->launches->has_captures;
}

struct context *launches_begin_wait(void) {
    struct context *context = context_current();
    if (context == NULL || !context->launches->is_light)
        return NULL;
    __atomic_fetch_add(&context_state(context)->waiting, 1, __ATOMIC_RELAXED);
    return context;
}

void launches_end_wait(struct context *context) {
    if (context != NULL)
        __atomic_fetch_sub(&context_state(context)->waiting, 1, __ATOMIC_RELAXED);
}
