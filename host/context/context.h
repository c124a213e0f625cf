/* A ring with the control block of its writers: those of one CUDA context, or the host's threads. */
#ifndef DEVLOG_CONTEXT_CONTEXT_H
#define DEVLOG_CONTEXT_CONTEXT_H

#include "base/settings.h"
#include "cuda/driver.h"
#include "ring/store.h"

#include <pthread.h>
#include <stdatomic.h>

/* Devices are never freed, so any thread may walk the list and keep what it finds. */
struct context {
    _Atomic(struct context *) next;
    struct store store;
    int ordinal; /* -1 for the host. */
    uint32_t warps_per_sm;
    CUcontext handle;
    unsigned long long id;
    CUstream stream;         /* Private, and idle but for transfers. */
    uint64_t control;        /* The control block's address, */
    uint64_t address;        /* and the ring's, as writers see them. */
    CUfunction write_kernel; /* devlog_journal_write, or NULL. */
    pthread_mutex_t transfer_lock;
    struct launches *launches; /* NULL for the host. */
    struct feed *feed;         /* The drain thread's. */

    atomic_bool logging;
    atomic_bool dead;    /* Its context failed or is gone, so nothing more will be written. */
    atomic_bool drained; /* It is dead, and the drain thread is done with it. */
    bool reclaimed;

    /* Between devlog_flush and the drain thread. */
    atomic_bool may_hide_loss;
    _Atomic uint64_t ticket_read; /* 0 when there is none to hand over. */
};

static inline struct ring_state *context_state(const struct context *context) {
    return &context->store.ring->header->state;
}

/* The list of this process's devices. The host comes first. */
struct context *context_first(void);

/* The device of the calling thread's context, or NULL. */
struct context *context_current(void);

/* The GPU of a context that has been reset, or 0 if devlog never saw it. */
int context_ordinal_of(CUcontext handle);

/* Adds to the list, under the session's lock. */
struct context *context_append(struct context *context);

/* Empties the list, so that new rings can take over. A context's control block passes to its next device. */
void context_retire_all(void);

/* A context's last device before that, or NULL. */
const struct context *context_retired_in(unsigned long long context_id);

/* In a forked child: empties the list, and makes no CUDA call. */
void context_after_fork(void);

uint32_t context_attribute(const struct context *context, CUdevice_attribute which);

/* Whether its context still exists. One that doesn't is marked dead. */
bool context_present(struct context *context);

/* Copies to or from the writers' memory, up to 1 KiB. It waits for no kernel, and gives up after a second. */
bool context_write(struct context *context, uint64_t address, const void *bytes, size_t size);
bool context_read(struct context *context, uint64_t address, void *bytes, size_t size);

#define CONTROL_ADDRESS(context, member) ((context)->control + offsetof(struct devlog_control, member))

/* Starts its writers with these settings, or stops them if that is NULL. */
bool context_configure(struct context *context, const struct settings *settings);

/* Stores `result` in the ring if it is a sticky error. It never blocks. */
void context_store_error(struct context *context, CUresult result);

/* Asks the driver whether the context has failed, and stores the answer. */
void context_check_error(struct context *context);

#endif
