/* Makes a ring, and keeps it mapped for its owner. It is never unmapped, since writers keep its addresses. */
#ifndef DEVLOG_RING_STORE_H
#define DEVLOG_RING_STORE_H

#include "ring/ring.h"

struct store {
    struct ring *ring;  /* The drain thread's view. Other threads may use its header, geometry and heap. */
    int fd;             /* -1 in plain memory. */
    int lock_fd;        /* Holds the lock that says its owner is alive. */
    size_t heap_backed; /* How much of the heap has memory reserved behind it. */
    char name[32];
};

struct store_plan {
    struct ring_identity identity;
    uint64_t data_bytes;
    uint32_t warp_slots;
    bool has_journal;
};

/* Reserves all its memory at once, so that no store to it raises SIGBUS. With a `folder_fd` of -1 it is plain memory.
 * Otherwise it is a file there, which readers don't see until store_publish. */
bool store_create(struct store *store, const struct store_plan *plan, int folder_fd, const char *name,
                  struct problem *problem);
void store_publish(const struct store *store, int folder_fd);

/* Only for one that no writer has been told of. */
void store_discard(struct store *store, int folder_fd);

/* Closes its files, so that readers take its owner for dead. It stays mapped. */
void store_let_go(struct store *store);

/* Gives back the memory of one whose writers are gone for good, and removes its file. Its header stays readable. */
void store_reclaim(struct store *store, int folder_fd);

/* In a forked child: lets go, and puts private memory in the parent's ring's place. */
void store_leave_to_parent(struct store *store);

/* Another view, for the calling thread. */
struct ring *store_view(const struct store *store);

/* Appends to the heap, one caller at a time. Returns the offset, or 0 if there is no room. */
uint32_t store_heap_add(struct store *store, const void *bytes, size_t size);

/* Fills in a control block up to its tags, for writers that see the ring at `address`. It starts out stopped. */
#define CONTROL_HEAD_BYTES offsetof(struct devlog_control, tags)
void store_describe(const struct store *store, uint64_t address, struct devlog_control *control);

/* From `from_ns` on a writer's clock, UTC is `offset_ns` later. One caller at a time. */
void store_add_clock_point(const struct store *store, int64_t from_ns, int64_t offset_ns);

#endif
