/* Remembers which architectures each module or library was built for, to explain one that this GPU can't run.
 *
 * Any thread may make these calls. One lock guards them, and they make no CUDA call. */
#ifndef DEVLOG_JOURNAL_IMAGES_H
#define DEVLOG_JOURNAL_IMAGES_H

#include "base/problem.h"

#include <stdint.h>

#define IMAGE_MOST_TARGETS 14U

struct image_target {
    uint16_t sm; /* 90 for sm_90. This is 0 after the last target. */
    bool is_ptx;
    char suffix; /* The 'a' of sm_90a, the 'f' of sm_100f, or NUL. */
};

/* A list that is empty is unknown. */
struct image_targets {
    struct image_target of[IMAGE_MOST_TARGETS + 1];
};

/* Reads the headers of a fat binary, a cubin or PTX that the driver has already found to be well formed. */
struct image_targets image_read_targets(const void *image);

/* `handle` is a CUlibrary or a CUmodule. Only the latest few thousand are kept. */
void images_add(const void *handle, const struct image_targets *targets);
struct image_targets images_find(const void *handle);

/* Says what the code was built for, what the GPU is, and which flag would suit it. */
void images_explain(const struct image_targets *targets, uint32_t sm, struct problem *reason);

#endif
