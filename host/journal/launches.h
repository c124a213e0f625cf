/* Keeps the journal's tables in a ring. docs/protocol.md explains tracks, branches and tags. */
#ifndef DEVLOG_JOURNAL_LAUNCHES_H
#define DEVLOG_JOURNAL_LAUNCHES_H

#include "journal/kernels.h"

#define NO_TAG UINT32_MAX
#define NO_BRANCH UINT32_MAX
#define TRACK_QUEUE_LAUNCHES 256U

struct track {
    pthread_mutex_t lock; /* Held around a launch and its writes, so that threads on one stream keep their order. */
    atomic_uint users; /* It rises, and `stream` changes, under the journal's lock. The track's own guards the rest. */
    uint64_t stream;
    uint32_t index; /* Among the ring's tracks. */
    uint32_t tag;
    uint32_t tag_high;
    void *last_handle;
    uint64_t entered;
    uint64_t recent[TRACK_QUEUE_LAUNCHES]; /* What `written` was before each of the latest launches. */
    _Atomic uint64_t written;              /* The newest launch with a write behind it. */
    uint64_t noted;                        /* The drain thread's: the newest launch that has its time. */
};

/* One stream of one capture that DEVLOG_LAUNCH has added to. */
struct capture {
    uint64_t id;
    void *stream;
    uint32_t branch;
    uint32_t tag;
};

/* Gives a new context its journal. */
bool launches_attach(struct context *context, struct problem *problem);

/* Returns how many nanoseconds may pass before the next call. */
int64_t launches_poll(struct context *context);

/* Whether a journalled launch that a write follows is unfinished. */
bool launches_in_flight(const struct context *context);

/* For the drain thread: puts the time on the launches that have finished since. Returns whether there were any. */
bool launches_note_finished(struct context *context, int64_t wall_ns);

/* The number of the last launch that a track has finished. */
uint64_t launches_finished_on(const struct context *context, uint32_t index);

/* ---- The steps of one launch. Entering it gives it its number. ---- */

/* Whether to leave it out, because the context has failed and enough launches have followed that. */
bool launches_is_too_late(struct context *context);

/* A track for the launch's stream, whose `users` the caller must lower again. If the stream isn't `known`, or all the
 * tracks are busy, it enters the launch as untracked, and gives NULL. */
struct track *launches_take_track(struct context *context, struct ring_launch *launch, bool known);

/* Call it with the track's lock held. */
void launches_enter_on_track(struct context *context, struct track *track, struct ring_launch *launch,
                             const struct kernel *kernel, bool dependent);

/* Returns where the launch's node is in the heap, or 0 if there was no room. */
uint32_t launches_enter_captured(struct context *context, struct ring_launch *launch, uint64_t capture_id, void *stream,
                                 struct capture *capture);

/* What the driver made of it. The first is only for a launch on a track. */
void launches_accept(struct context *context, const struct ring_launch *launch);
void launches_refuse(struct context *context, struct ring_launch *launch, CUfunction function, int status);

/* ---- For graphs, whose writes are constants, so that they keep their words for good. ---- */

/* What a kernel is, with its module bound. */
struct kernel launches_learn(struct context *context, void *handle, const char *name);

/* Whether some graph has been given words of this ring. */
bool launches_serve_graphs(struct context *context);

/* These give NO_BRANCH, NO_TAG or 0 when there is no room. */
uint32_t launches_claim_branches(struct context *context, uint32_t count);
uint32_t launches_claim_graph_tag(struct context *context);
uint32_t launches_add_to_heap(struct context *context, const void *bytes, size_t size);

#endif
