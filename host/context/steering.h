/* Carries the level and the filter to a context's writers. docs/filters.md explains how.
 *
 * Any thread may call these functions. Those that copy to a GPU call CUDA, so the context must not be ending. */
#ifndef DEVLOG_CONTEXT_STEERING_H
#define DEVLOG_CONTEXT_STEERING_H

#include "base/clock.h"
#include "base/statement_filter.h"

#include <pthread.h>
#include <stdatomic.h>

struct context;

struct steering {
    pthread_mutex_t sending; /* It is held across the copies to the control block, and taken before `lock`. */
    uint32_t sent_filtered;  /* The `filtered` word whose ranges and keys the control block has. `sending` guards it. */

    pthread_mutex_t lock; /* It guards the rest, and the ring's posted settings. It is held across no CUDA call. */
    uint32_t level;
    uint32_t revision;
    struct statement_filter filter;
    struct buffer kernel_names; /* The heap offset of the name of each kernel that has a number, in their order. */
    uint64_t posts;

    /* These may be read without a lock. */
    atomic_bool is_pending;   /* The control block may lack what was last posted. */
    atomic_bool needs_launch; /* The filter has kernel= or launch=. */
    atomic_bool needs_number; /* The filter has launch=. */
};

#define STEERING_INIT                                                                                                  \
    { .sending = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER, .level = DEVLOG_STOPPED }

/* A copy that takes longer than this is held up behind a kernel. */
#define STEERING_BRIEF_NS (10 * NS_PER_MS)

/* Posts new settings in the ring, where a running kernel finds them by itself. It makes no CUDA call, and waits for
 * none. With a `filter` of NULL the filter stays as it is. */
void steering_post(struct context *context, uint32_t level, const struct statement_filter *filter);

/* Copies what was last posted to the control block, unless it is there. Each wait for the GPU lasts `timeout_ns` at
 * most. Returns whether the control block has it now. */
bool steering_send(struct context *context, int64_t timeout_ns);

/* Gives a kernel that has statements the number by which the filter knows it. `name` is an offset in the ring's heap.
 * It may copy to the GPU if the name is new. */
uint32_t steering_number_kernel(struct context *context, uint32_t name);

#endif
