/* Makes a ring, and keeps it mapped for the process that owns it.
 *
 * Where a call says "one caller at a time", its callers provide the lock. The store's own lock is innermost: nothing
 * else is locked while it is held. */
#ifndef DEVLOG_RING_STORE_H
#define DEVLOG_RING_STORE_H

#include "base/own_file.h"
#include "ring/ring.h"

#include <pthread.h>

#define STORE_AREA_BYTES (UINT64_C(16) << 20)
#define STORE_MAX_SECTIONS 8U

struct store {
    struct ring *ring;         /* The drain thread's view. Other threads may use its header, geometry, heap and area. */
    struct own_file file;      /* Its lock is how readers know that the owner is alive. */
    pthread_mutex_t file_lock; /* Guards `file`, since the heap, the area and the overflow grow on different threads. */
    size_t heap_backed;        /* How many bytes of the heap have memory reserved behind them. */
    size_t area_backed;        /* The same for the area. */
    size_t overflow_backed;    /* The same for the overflow. */
    uint64_t area_end; /* The next object's position. The header's copy is not used, as a kernel can overwrite it. */
    size_t mapped_bytes;
    char name[32];
};

/* A section for store_create to add to the tables. It starts as zeros, and ring_section finds it. */
struct store_section {
    uint32_t kind;       /* An enum ring_section_kind. An entry whose kind is 0 is skipped. */
    enum ring_part part; /* The smallest part with which the section is refreshed and archived. */
    uint64_t bytes;
};

struct store_plan {
    const char *folder; /* The path of store_create's folder, by which the file is found if its descriptor is closed. */
    struct ring_identity identity;
    uint64_t data_bytes;
    uint32_t warp_slots;
    bool has_journal;
    uint32_t journal_slots; /* With a journal, 0 here or in branch_count chooses the default. */
    uint32_t branch_count;
    uint64_t area_bytes; /* A power of two, or 0 for STORE_AREA_BYTES. */
    struct store_section sections[STORE_MAX_SECTIONS];
};

/* Makes a ring, and reserves the memory of its tables and data at once, so that no store to them raises SIGBUS. With a
 * `folder_fd` of -1 the ring is in plain memory. Otherwise it is a file in that folder, which readers don't see until
 * store_publish. The first geometry.heap_offset bytes, a whole number of pages, are what the GPU needs pinned. */
bool store_create(struct store *store, const struct store_plan *plan, int folder_fd, const char *name,
                  struct problem *problem);
void store_publish(const struct store *store, int folder_fd);

/* Unmaps and removes a ring that has not been published, and that no writer has been told of. */
void store_discard(struct store *store, int folder_fd);

/* Takes the ring's lock again if the program has closed its descriptor. Any thread may call it. */
void store_keep_lock(struct store *store);

/* Closes the ring's file, so that readers take its owner for dead. The ring stays mapped. */
void store_let_go(struct store *store);

/* Gives back the memory of a ring whose writers are gone for good, and removes its file. Its header and its heap stay
 * readable. */
void store_reclaim(struct store *store, int folder_fd);

/* Call this in a forked child. It lets go of the parent's ring, and maps private memory in its place. */
void store_leave_to_parent(struct store *store);

/* Like store_leave_to_parent, for a ring that no thread reads any more. Writers may still store to it, so its tables
 * and data stay mapped, but it gives back the addresses of the rest. The heap and the area then take nothing more. */
void store_retire(struct store *store);

/* Opens another view of the ring, which the calling thread owns. Returns NULL if that fails. */
struct ring *store_view(const struct store *store);

/* Appends an object to the heap, one caller at a time. Returns its offset, or 0 if there is no room. */
uint32_t store_heap_add(struct store *store, const void *bytes, size_t size);

/* Appends an object to the area, over the oldest ones, one caller at a time. Returns its position, a multiple of 8 that
 * never repeats, for ring_area_read. Returns 0 if the object is empty or larger than the area, or the file can't grow.
 * It makes system calls only in the first lap, to reserve 64 KiB at a time. */
uint64_t store_area_add(struct store *store, const void *bytes, size_t size);

/* How many more bytes can be added before the object at `position` starts to be overwritten. It is 0 once it has been,
 * and for position 0. Any thread may ask. */
uint64_t store_area_room(const struct store *store, uint64_t position);

/* Puts memory behind the overflow, and tells readers that it is open. Returns false if the file can't grow. It blocks
 * for some milliseconds. The caller pins it. */
bool store_open_overflow(struct store *store);

/* Whether the ring is a file that has not been let go, and not plain memory. */
static inline bool store_is_file(const struct store *store) {
    return own_file_is_open(&store->file);
}

/* Fills in a control block up to its tags, for writers that see the ring at `address`. Logging starts out stopped. */
#define CONTROL_HEAD_BYTES offsetof(struct devlog_control, tags)
void store_describe(const struct store *store, uint64_t address, struct devlog_control *control);

/* Notes that from the reading `from_ns` of a writer's clock on, UTC is `offset_ns` later. One caller at a time. */
void store_add_clock_point(const struct store *store, int64_t from_ns, int64_t offset_ns);

#endif
