/* What the journal knows of each kernel. Look-ups fail after a sticky error, so names are kept from the first launch.
 */
#ifndef DEVLOG_JOURNAL_KERNELS_H
#define DEVLOG_JOURNAL_KERNELS_H

#include "context/context.h"

struct kernel {
    void *handle;        /* As it is launched: a CUfunction or a CUkernel. */
    CUfunction function; /* NULL if the driver doesn't know it. */
    uint32_t name;       /* in the heap */
    bool has_statements;
    bool leads_chain; /* A programmatically dependent launch has followed it. */
    unsigned era;
};

/* One device's. The caller keeps two threads from using it at once. */
struct kernels {
    struct kernel *slots;
    size_t capacity;
    size_t count;
    uint32_t texts[4096]; /* Heap offsets by hash, so that a text is seldom stored twice. */
};

/* Call it before kernels_find, with no lock held: the first time, it takes the loader's. */
void kernels_prepare(void);

/* Looks a kernel up, and binds its module if that is new. `name` is for one that has none. The pointer holds until the
 * next call, and is NULL if memory ran out. */
struct kernel *kernels_find(struct kernels *kernels, struct context *context, void *handle, const char *name);

/* NULL unless kernels_find has found it, since the last expiry. It asks the driver nothing. */
struct kernel *kernels_known(const struct kernels *kernels, const void *handle);

/* Stores text in the heap, cut if it is very long. Returns 0 if there is no room. */
uint32_t kernels_add_text(struct kernels *kernels, struct context *context, const char *text);

/* A module has been unloaded, so any handle may now mean another kernel. */
void kernels_expire(void);

#endif
