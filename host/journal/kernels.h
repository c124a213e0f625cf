/* What the journal knows of each kernel. The driver answers nothing after a sticky error, so a kernel's name is kept
 * from its first launch. */
#ifndef DEVLOG_JOURNAL_KERNELS_H
#define DEVLOG_JOURNAL_KERNELS_H

#include "context/context.h"

#define KERNEL_UNKNOWN "(unknown kernel)"

struct kernel {
    void *handle;        /* What the kernel is launched by: a CUfunction or a CUkernel. */
    CUfunction function; /* This is NULL if the driver doesn't know the kernel. */
    uint32_t name;       /* The offset of its name in the ring's heap. */
    uint32_t parameters; /* The offset of its parameters' layout in the heap, or 0 if that is unknown. */
    uint32_t number;     /* The number by which the filter knows its name, or 0 if it has no statements. */
    uint16_t parameter_count;
    uint16_t argument_bytes;
    bool has_statements;
    unsigned era; /* How many modules had been unloaded when it was looked up, plus one. */
};

/* One context's kernels, in a hash table by handle. */
struct kernels {
    pthread_mutex_t lock; /* It is never held across a call to the driver. */
    struct kernel *slots;
    size_t capacity;
    size_t count;
};

/* Looks a kernel up, and binds its module if that is new. `name` stands in if the driver has none. The first look at a
 * kernel may wait for the loader's lock and for running kernels, so the caller holds no lock. */
struct kernel kernels_find(struct context *context, void *handle, const char *name);

/* Call this when a module is unloaded, since any handle may then come to mean another kernel. */
void kernels_expire(void);

#endif
