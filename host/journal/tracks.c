/* Follows each stream that has unfinished launches. */
#include "journal/tracks.h"

#include "base/clock.h"
#include "base/doze.h"
#include "base/loader_lock.h"
#include "cuda/build_variant.h"
#include "journal/gate.h"

#include <stdlib.h>

atomic_uint tracks_pauses;

uint64_t track_finished(const struct track *track) {
    const uint64_t passed = __atomic_load_n(&track->in_ring->track.finished, __ATOMIC_ACQUIRE);
    const uint64_t seen = __atomic_load_n(&track->in_ring->seen_finished, __ATOMIC_ACQUIRE);
    return passed > seen ? passed : seen;
}

uint64_t track_newest(const struct track *track) {
    return __atomic_load_n(&track->in_ring->track.newest, __ATOMIC_ACQUIRE);
}

static bool is_idle(const struct track *track) {
    return track->users == 0 && !track->has_stray && track_finished(track) >= track_newest(track);
}

static struct track *add_track(struct launches *launches) {
    const uint32_t index = launches->track_count;
    struct track *track = index < RING_STREAMS ? calloc(1, sizeof *track) : NULL;
    if (track == NULL)
        return NULL;
    pthread_mutex_init(&track->lock, NULL);
    track->index = index;
    track->in_ring = &launches->streams->streams[index];
    launches->tracks[index] = track;
    launches->track_count = index + 1;
    return track;
}

/* Gives the stream's own track. With `any`, a stream that has none takes an idle one, which keeps the tags in use few,
 * or else a new one. */
static struct track *claim(struct launches *launches, uint64_t stream_id, bool any) {
    pthread_mutex_lock(&launches->lock);
    const uint32_t count = launches->track_count;
    uint32_t index = 0;
    while (index < count && launches->stream_ids[index] != stream_id)
        ++index;
    for (uint32_t i = 0; any && index == count && i < count; ++i)
        index = is_idle(launches->tracks[i]) ? i : count;
    struct track *track = index < count ? launches->tracks[index] : NULL;
    if (any && track == NULL)
        track = add_track(launches);
    if (track != NULL) {
        if (launches->stream_ids[track->index] != stream_id)
            track->copies_seen = 0;
        launches->stream_ids[track->index] = stream_id;
        ++track->users;
    }
    pthread_mutex_unlock(&launches->lock);
    return track;
}

struct track *track_take(struct context *context, uint64_t stream_id) {
    struct launches *launches = context->launches;
    struct track *track = claim(launches, stream_id, false);
    /* Without the wrappers, devlog doesn't see the program's waits. A change of stream often follows one. */
    const bool changed = atomic_exchange_explicit(&launches->last_stream, stream_id, memory_order_relaxed) != stream_id;
    if (track == NULL || (changed && !build_variant_wrapped))
        tracks_poll_if_cheap(context);
    track = track != NULL ? track : claim(launches, stream_id, true);
    if (track == NULL || lock_unless_loading(&track->lock))
        return track;
    --track->users;
    return NULL;
}

void track_release(struct track *track) {
    pthread_mutex_unlock(&track->lock);
    --track->users;
}

void track_accept(struct context *context, struct track *track, CUstream stream, uint64_t launch, bool dependent) {
    __atomic_store_n(&track->in_ring->track.newest, launch, __ATOMIC_RELEASE);
    track->has_stray = false;
    track->recent[track->entered++ % TRACK_QUEUED_GRAPHS] = launch;

    /* A checkpoint will show the end of the launch before, so its event is free again. A chain has no checkpoints, so
     * there each launch keeps its event. */
    const unsigned end = track->end;
    const bool is_new = end == track->first || (dependent && end - track->first < TRACK_MILESTONES);
    struct milestone *milestone = &track->milestones[(is_new ? end : end - 1) % TRACK_MILESTONES];
    if (!context_make_event(context, &milestone->event) ||
        driver.record_event(milestone->event, stream) != CUDA_SUCCESS)
        return;
    milestone->launch = launch;
    if (is_new)
        track->end = end + 1;
    doze_rouse(); /* The driver may have taken so long over the launch that the threads have gone back to sleep. */
}

/* The launch's number is read before its event is queried. If the event is recorded again in between, it is for a later
 * launch, so its completion still shows that this one has finished. */
static CUresult poll_track(struct track *track) {
    for (unsigned end; track->first != (end = track->end); ++track->first) {
        const struct milestone *milestone = &track->milestones[track->first % TRACK_MILESTONES];
        const uint64_t launch = milestone->launch;
        if (launch > track_finished(track)) {
            const CUresult result = driver.query_event(milestone->event);
            if (result != CUDA_SUCCESS)
                return result;
            track->said_finished = launch;
        }
        if (track->first + 1 == end)
            break;
    }
    return CUDA_SUCCESS;
}

bool tracks_poll(struct context *context) {
    struct launches *launches = context->launches;
    uint32_t index = 0;
    while (index < launches->track_count &&
           track_finished(launches->tracks[index]) >= track_newest(launches->tracks[index]))
        ++index;
    if (index == launches->track_count || context->dead)
        return false;
    if (pthread_mutex_trylock(&launches->poll_lock) != 0)
        return true;
    if (tracks_pauses != 0) {
        pthread_mutex_unlock(&launches->poll_lock);
        return true;
    }

    const int64_t start_ns = clock_steady_ns();
    const int64_t wall_ns = clock_wall_ns();
    const uint32_t first_busy = index;
    bool unfinished = false;
    bool any_finished = false;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.exchange_capture_mode(&mode);
    /* The events of a context that has been reset are gone with it. */
    for (bool present = context_present(context); present && index < launches->track_count; ++index) {
        struct track *track = launches->tracks[index];
        const CUresult result = poll_track(track);
        any_finished |= track->said_finished > track_finished(track);
        if (result == CUDA_ERROR_NOT_READY)
            __atomic_store_n(&track->in_ring->seen_running_ns, wall_ns, __ATOMIC_RELAXED);
        unfinished |= result == CUDA_ERROR_NOT_READY;
        context_store_error(context, result);
        present = !context->dead;
    }
    driver.exchange_capture_mode(&mode);
    /* While dumps are on, the driver may call a launch finished that has faulted, or that was behind a fault. */
    const bool believed = any_finished && gate_confirm_health(context->handle);
    for (uint32_t i = first_busy; believed && i < index; ++i)
        __atomic_store_n(&launches->tracks[i]->in_ring->seen_finished, launches->tracks[i]->said_finished,
                         __ATOMIC_RELEASE);
    launches->next_poll_ns = start_ns + (clock_steady_ns() - start_ns) * 20;
    pthread_mutex_unlock(&launches->poll_lock);
    return unfinished;
}

void tracks_poll_if_cheap(struct context *context) {
    if (clock_steady_ns() >= context->launches->next_poll_ns)
        tracks_poll(context);
}
