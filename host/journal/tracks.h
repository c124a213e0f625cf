/* Follows each stream that has unfinished launches. docs/protocol.md explains tracks and checkpoints.
 *
 * Nothing that the GPU must carry out goes behind a launch, since it would hold up other streams on the same hardware
 * queue. Recording an event does not do that. So an event follows each launch, and the host asks the driver about it.
 */
#ifndef DEVLOG_JOURNAL_TRACKS_H
#define DEVLOG_JOURNAL_TRACKS_H

#include "journal/journal.h"

#define TRACK_MILESTONES 1024U
#define TRACK_QUEUED_GRAPHS 192U

/* An event behind a launch. */
struct milestone {
    CUevent event;
    _Atomic uint64_t launch;
};

struct track {
    /* This lock is held around a launch and what goes with it, so that threads that share a stream keep their order. It
     * guards the members down to `first`. */
    pthread_mutex_t lock;
    uint64_t chain_waits_for; /* The launch before the latest one that was not programmatically dependent. */
    uint64_t copies_seen;     /* What gate_copies_so_far gave at its last launch, or 0 if its stream is new. */
    uint64_t entered;
    uint64_t recent[TRACK_QUEUED_GRAPHS]; /* The numbers of its latest launches. */

    /* The milestones from `first` up to `end` are in use. The launching thread owns `end`, and may record the last one
     * again. The polling thread owns `first`, and never gives up the last one. */
    atomic_uint first;
    atomic_uint end;
    struct milestone milestones[TRACK_MILESTONES];

    _Atomic uint64_t said_finished; /* The last launch whose event has completed. Only the polling thread stores it. */

    uint32_t index;
    struct ring_stream *in_ring;
    atomic_uint users; /* It rises only under the journal's lock. A track with users keeps its stream. */
    atomic_bool
        has_stray;  /* A refused launch left a checkpoint in the stream, so no other stream may have the track. */
    uint64_t noted; /* The newest launch that has its finishing time. Only the drain thread touches this. */
};

/* Returns the stream's track with its lock held, or NULL if all the tracks are busy. */
struct track *track_take(struct context *context, uint64_t stream_id);
void track_release(struct track *track);

/* The number of the last launch that is known to have finished on it. */
uint64_t track_finished(const struct track *track);

/* The number of the last launch that the driver accepted on it. */
uint64_t track_newest(const struct track *track);

/* Notes that the driver has accepted a launch, and records an event behind it. The caller holds the track's lock. */
void track_accept(struct context *context, struct track *track, CUstream stream, uint64_t launch, bool dependent);

/* How many threads are ending a context. While any is, a poll asks the driver nothing. */
extern atomic_uint tracks_pauses;

/* Asks the driver which launches have finished, and returns whether any hasn't. It waits for no kernel. */
bool tracks_poll(struct context *context);

/* The same, unless polling has lately taken more than a twentieth of the time. */
void tracks_poll_if_cheap(struct context *context);

#endif
