/* Keeps a GPU's clock tied to UTC. */
#ifndef DEVLOG_CONTEXT_CALIBRATE_H
#define DEVLOG_CONTEXT_CALIBRATE_H

#include "context/context.h"

/* Measures the offset with a small kernel, in the current context. If that can't run, calibrate_follow finds it. */
void calibrate_now(const struct context *context, CUfunction show_clock);

struct drift {
    int64_t window_start_ns;
    int64_t least_late_ns;
    unsigned samples;
};

/* Follows drift with no CUDA call, from when entries arrive: each was written before it was seen, at `seen_ns`, and
 * after its place was last seen empty, at `empty_ns` (0 if unknown). Returns the correction that it has made. */
int64_t calibrate_follow(const struct context *context, struct drift *drift, int64_t first_ns, int64_t last_ns,
                         int64_t empty_ns, int64_t seen_ns);

#endif
