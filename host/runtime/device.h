/* A ring with the control block of its writers: those of one CUDA context, or the host's threads. */
#ifndef DEVLOG_RUNTIME_DEVICE_H
#define DEVLOG_RUNTIME_DEVICE_H

#include "ring/store.h"
#include "runtime/driver.h"
#include "runtime/settings.h"

#include <pthread.h>
#include <stdatomic.h>

/* Devices are never freed, so any thread may walk the list and keep what it finds. */
struct device {
    _Atomic(struct device *) next;
    struct store store;
    int ordinal; /* -1 for the host. */
    uint32_t warps_per_sm;
    CUcontext context;
    unsigned long long context_id;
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

static inline struct ring_state *device_state(const struct device *device) {
    return &device->store.ring->header->state;
}

/* The list of this process's devices. The host comes first. */
struct device *device_first(void);

/* The device of the calling thread's context, or NULL. */
struct device *device_current(void);

/* The GPU of a context that has been reset, or 0 if devlog never saw it. */
int device_ordinal_of(CUcontext context);

/* Adds to the list, under the session's lock. */
struct device *device_append(struct device *device);

/* Empties the list, so that new rings can take over. A context's control block passes to its next device. */
void device_retire_all(void);

/* A context's last device before that, or NULL. */
const struct device *device_retired_in(unsigned long long context_id);

/* In a forked child: empties the list, and makes no CUDA call. */
void device_forget_all(void);

uint32_t device_attribute(const struct device *device, CUdevice_attribute which);

/* Whether its context still exists. One that doesn't is marked dead. */
bool device_present(struct device *device);

/* Copies to or from the writers' memory, up to 1 KiB. It waits for no kernel, and gives up after a second. */
bool device_write(struct device *device, uint64_t address, const void *bytes, size_t size);
bool device_read(struct device *device, uint64_t address, void *bytes, size_t size);

#define CONTROL_ADDRESS(device, member) ((device)->control + offsetof(struct devlog_control, member))

/* Starts its writers with these settings, or stops them if that is NULL. */
bool device_configure(struct device *device, const struct settings *settings);

#endif
