/* Finds the limit that a refused launch broke. */
#ifndef DEVLOG_JOURNAL_REFUSAL_H
#define DEVLOG_JOURNAL_REFUSAL_H

#include "context/context.h"
#include "journal/images.h"

/* A launch that the driver has refused. */
struct refused_launch {
    int error;    /* It is the driver's or the runtime's, whose numbers agree. */
    void *handle; /* What the kernel was launched by. This and `function` may be NULL. */
    CUfunction function;
    const struct image_targets *targets; /* This is NULL unless the caller knows what the kernel was built for. */
    const uint32_t *cluster;             /* The three sizes that the launch asked for, which may be zeros, or NULL. */
};

/* Gives the limit and the numbers, and after a semicolon the remedy, where that isn't plain. It asks the driver, so the
 * caller holds no lock but a track's. */
void refusal_explain(const struct context *context, const struct ring_kernel *kernel,
                     const struct refused_launch *refused, struct problem *reason);

/* Whether the error says that a kernel's code doesn't suit the GPU or the driver. */
static inline bool refusal_is_for_image(int error) {
    return error == CUDA_ERROR_NO_BINARY_FOR_GPU || error == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

/* What the library of a CUkernel was built for. */
struct image_targets refusal_targets_of(void *kernel);

#endif
