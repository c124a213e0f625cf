/* A context is a ring with the control block of its writers: the kernels of one CUDA context, or the host's threads. */
#ifndef DEVLOG_CONTEXT_CONTEXT_H
#define DEVLOG_CONTEXT_CONTEXT_H

#include "base/settings.h"
#include "context/steering.h"
#include "cuda/driver.h"
#include "ring/store.h"

#include <pthread.h>
#include <stdatomic.h>

#define CONTEXT_TRANSFER_TIMEOUT_NS NS_PER_S
#define CONTEXT_BRANCH_WORDS 16384U /* A GPU's ring has this many words for the progress of graphs. */

/* Contexts are never freed, so any thread may walk the list and keep what it finds. The members above `logging` don't
 * change once a context is in the list. */
struct context {
    _Atomic(struct context *) next;
    struct store store;
    int ordinal; /* The GPU's number, or -1 for the host. */
    uint32_t warps_per_sm;
    uint32_t mark_slots;              /* The ring's slots for marks, or 0 if marks are off. */
    struct devlog_overflow *overflow; /* The writers' words for the overflow table of sites, or NULL. */
    CUcontext handle;
    unsigned long long id;         /* A context that is reset keeps its handle, and gets a new id. */
    CUstream stream;               /* The library's own stream, which is idle but for transfers. */
    uint64_t control;              /* The control block's address, as writers see it. */
    uint64_t address;              /* The ring's address, as writers see it. */
    uint64_t running;              /* The address of its struct devlog_running for each tag, or 0 for the host. */
    CUfunction marker_kernel;      /* devlog_marker, or NULL if the library's kernels couldn't be loaded. */
    pthread_mutex_t transfer_lock; /* It is held while a transfer uses `stream` and the ring's scratch space. */
    struct launches *launches;     /* The journal, or NULL for the host. */
    struct feed *feed;             /* Read position and accounts. Only the drain thread touches this. */

    atomic_bool logging;
    struct steering steering;
    atomic_bool dead;      /* The CUDA context has failed or is gone, so nothing more will be written. */
    atomic_bool explained; /* It has failed, and its ring has all that inspection will add. */
    atomic_bool drained;   /* It is dead, and the drain thread has read its ring to the end. */
    bool reclaimed;        /* Its ring's memory has been given back. The session's lock guards this. */

    atomic_bool may_hide_loss;    /* The drain thread tells devlog_flush that only the ticket can show a loss. */
    _Atomic uint64_t ticket_read; /* devlog_flush hands that ticket to the drain thread. It is 0 when there is none. */
};

static inline struct ring_state *context_state(const struct context *context) {
    return &context->store.ring->header->state;
}

/* The start of the list of this process's contexts. The host comes first. */
struct context *context_first(void);

/* Each of these finds a GPU's context in the list, or returns NULL. A green context counts as its primary context. */
struct context *context_current(void);
struct context *context_of_stream(CUstream stream);
struct context *context_of_handle(CUcontext handle);

/* The GPU of a CUDA context that has been reset, or 0 if devlog never saw it. */
int context_ordinal_of(CUcontext handle);

/* Adds a context to the list. The caller holds the session's lock. */
struct context *context_append(struct context *context);

/* Empties the list, so that new rings can take over. A CUDA context's control block passes on to its next ring. */
void context_retire_all(void);

/* The last context that was retired with this id, or NULL. */
const struct context *context_retired_in(unsigned long long context_id);

/* Unpins and frees the ring that this context's replaced. Call it with the context current, just after a wait for all
 * its kernels: any later kernel writes to the new ring. It may block as that wait does. */
void context_release_predecessor(const struct context *context);
bool context_has_pinned_predecessor(const struct context *context);

/* Empties the list in a forked child. It makes no CUDA call. */
void context_after_fork(void);

/* Creates an event that records no time, unless `*event` is one already. Returns whether it is one now. */
bool context_make_event(const struct context *context, CUevent *event);

uint32_t context_attribute(const struct context *context, CUdevice_attribute which);

/* Whether the CUDA context is still there and not known to have failed. One that has gone is marked dead. */
bool context_present(struct context *context);

/* These copy to or from the writers' memory, up to 1 KiB. They wait for no kernel, and give up after a second. */
bool context_write(struct context *context, uint64_t address, const void *bytes, size_t size);
bool context_read(struct context *context, uint64_t address, void *bytes, size_t size);

/* The same as context_write, with a timeout for each of its two waits. A copy that it gives up on may arrive later. */
bool context_write_within(struct context *context, uint64_t address, const void *bytes, size_t size,
                          int64_t timeout_ns);

/* Copies host memory that writers may be reading, so that each word of 4 bytes, or if possible of 8, moves whole. */
void context_copy_words(void *to, const void *from, size_t size);

#define CONTROL_ADDRESS(context, member) ((context)->control + offsetof(struct devlog_control, member))

/* Starts its writers with these settings, or stops them if that is NULL. */
bool context_configure(struct context *context, const struct settings *settings);

/* Stores `result` in the ring if it is a sticky error. It never blocks. */
void context_store_error(struct context *context, CUresult result);

/* From this call on, a context that fails is not over until it is `explained`. */
void context_await_explanations(void);

/* Whether nothing more will be added to its ring. */
bool context_is_over(const struct context *context);

/* Asks the driver whether the context has failed, and stores the answer. */
void context_check_error(struct context *context);

#endif
