/* Makes a ring, and keeps it mapped for its owner. */
#include "ring/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGE_BYTES 4096U
#define HEAP_STEP_BYTES 32768U
#define JOURNAL_SLOTS 4096U
#define BRANCH_COUNT 8192U

/* Counters start just short of their wrap, so that every run crosses it. */
#define FIRST_POSITION (UINT32_MAX - 4095U)
#define FIRST_COUNT (UINT32_MAX - 999U)

static uint64_t place(uint64_t *end, uint64_t bytes) {
    const uint64_t offset = *end;
    *end += (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    return offset;
}

static struct ring_geometry plan_geometry(const struct store_plan *plan) {
    struct ring_geometry shape = {.data_bytes = plan->data_bytes,
                                  .first_position = FIRST_POSITION,
                                  .first_count = FIRST_COUNT,
                                  .branch_count = plan->has_journal ? BRANCH_COUNT : 0,
                                  .journal_slots = plan->has_journal ? JOURNAL_SLOTS : 0,
                                  .warp_slots = plan->warp_slots};
    uint64_t end = sizeof(struct ring_header);
    shape.sites_offset = place(&end, RING_SITE_BYTES);
    shape.kept_offset = place(&end, RING_KEPT_BYTES);
    shape.branches_offset = place(&end, shape.branch_count * sizeof(uint32_t));
    shape.journal_offset = place(&end, shape.journal_slots * sizeof(struct ring_launch));
    shape.warps_offset = place(&end, shape.warp_slots * sizeof(struct devlog_warp));
    shape.data_offset = place(&end, shape.data_bytes + DEVLOG_MAX_ENTRY_BYTES);
    shape.heap_offset = end;
    return shape;
}

/* Returns 0 or an errno. */
static int reserve(int fd, uint64_t offset, uint64_t bytes) {
    /* Past the limit the kernel would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < offset + bytes)
        return EFBIG;
    int error;
    do
        error = posix_fallocate(fd, (off_t)offset, (off_t)bytes);
    while (error == EINTR);
    return error;
}

struct draft_name {
    char text[sizeof(((struct store *)NULL)->name) + 4];
};

static struct draft_name draft_name(const struct store *store) {
    struct draft_name name;
    (void)snprintf(name.text, sizeof name.text, "%s.new", store->name);
    return name;
}

static int create_file(struct store *store, int folder_fd, uint64_t bytes) {
    const struct draft_name name = draft_name(store);
    store->fd = openat(folder_fd, name.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (store->fd < 0)
        return errno;
    /* The lock has a descriptor of its own: a mapping keeps its descriptor's lock alive, in a forked child too. */
    store->lock_fd = openat(folder_fd, name.text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (store->lock_fd < 0 || fcntl(store->lock_fd, F_OFD_SETLK, &lock) != 0)
        return errno;
    return reserve(store->fd, 0, bytes);
}

static size_t mapped_bytes(const struct ring_geometry *shape) {
    return shape->heap_offset + RING_MAX_HEAP_BYTES;
}

bool store_create(struct store *store, const struct store_plan *plan, int folder_fd, const char *name,
                  struct problem *problem) {
    const struct ring_geometry shape = plan_geometry(plan);
    *store = (struct store){.fd = -1, .lock_fd = -1, .heap_backed = folder_fd >= 0 ? 0 : RING_MAX_HEAP_BYTES};
    (void)snprintf(store->name, sizeof store->name, "%s", name);
    const int error = folder_fd >= 0 ? create_file(store, folder_fd, shape.heap_offset) : 0;
    const int flags = MAP_SHARED | (folder_fd >= 0 ? 0 : MAP_ANONYMOUS);
    struct ring_header *header =
        error == 0 ? mmap(NULL, mapped_bytes(&shape), PROT_READ | PROT_WRITE, flags, store->fd, 0) : MAP_FAILED;
    if (header == MAP_FAILED) {
        problem_set(problem, "can't reserve %.1f MiB for %s: %s", (double)shape.heap_offset / (1 << 20), name,
                    strerror(error != 0 ? error : errno));
        store_discard(store, folder_fd);
        return false;
    }
    memcpy(header->magic, RING_MAGIC, sizeof header->magic);
    header->format = RING_FORMAT;
    header->layout = DEVLOG_LAYOUT;
    header->geometry = shape;
    header->identity = plan->identity;
    header->words.drain = (uint32_t)(shape.first_position + shape.data_bytes / DEVLOG_UNIT_BYTES);
    header->words.near_position = shape.first_position;
    header->words.near_count = shape.first_count;
    header->state.alive_ns = header->state.moved_ns = plan->identity.ring_start_ns;
    header->state.clock_points = 1;
    store->ring = ring_view(header, problem);
    if (store->ring == NULL) {
        munmap(header, mapped_bytes(&shape));
        store_discard(store, folder_fd);
    }
    return store->ring != NULL;
}

void store_publish(const struct store *store, int folder_fd) {
    if (store->fd >= 0)
        (void)renameat(folder_fd, draft_name(store).text, folder_fd, store->name);
}

void store_let_go(struct store *store) {
    if (store->fd >= 0)
        close(store->fd);
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    store->fd = store->lock_fd = -1;
}

void store_discard(struct store *store, int folder_fd) {
    if (store->fd >= 0)
        unlinkat(folder_fd, draft_name(store).text, 0);
    store_let_go(store);
    if (store->ring != NULL)
        munmap(store->ring->header, mapped_bytes(&store->ring->geometry));
    ring_close(store->ring);
    store->ring = NULL;
}

void store_reclaim(struct store *store, int folder_fd) {
    const struct ring_geometry *shape = &store->ring->geometry;
    if (store->fd >= 0)
        unlinkat(folder_fd, store->name, 0);
    madvise(ring_table(store->ring, shape->sites_offset), shape->heap_offset - shape->sites_offset, MADV_REMOVE);
    store_let_go(store);
}

void store_leave_to_parent(struct store *store) {
    store_let_go(store);
    /* NOLINTNEXTLINE(bugprone-unused-return-value): a forked child has no other remedy */
    (void)mmap(store->ring->header, mapped_bytes(&store->ring->geometry), PROT_READ | PROT_WRITE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

struct ring *store_view(const struct store *store) {
    struct problem ignored;
    struct ring *view = ring_view(store->ring->header, &ignored);
    if (view != NULL) {
        view->geometry = store->ring->geometry;
        view->heap_bytes = ring_heap_bytes(store->ring);
    }
    return view;
}

uint32_t store_heap_add(struct store *store, const void *bytes, size_t size) {
    struct ring *ring = store->ring;
    const size_t offset = ring->heap_bytes + 8 - ring->heap_bytes % 8;
    if (offset + size > RING_MAX_HEAP_BYTES)
        return 0;
    /* A file that has been let go can't grow, and a store past its end would raise SIGBUS. */
    for (; store->heap_backed < offset + size; store->heap_backed += HEAP_STEP_BYTES) {
        if (reserve(store->fd, ring->geometry.heap_offset + store->heap_backed, HEAP_STEP_BYTES) != 0)
            return 0;
    }
    memcpy(ring->heap + offset, bytes, size);
    __atomic_store_n(&ring->heap_bytes, offset + size, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->header->state.heap_bytes, (uint32_t)(offset + size), __ATOMIC_RELEASE);
    return (uint32_t)offset;
}

void store_describe(const struct store *store, uint64_t address, struct devlog_control *control) {
    const struct ring_geometry *shape = &store->ring->geometry;
    const uint32_t units = (uint32_t)(shape->data_bytes / DEVLOG_UNIT_BYTES);
    memset(control, 0, CONTROL_HEAD_BYTES);
    control->level = DEVLOG_STOPPED;
    control->warp_slots = shape->warp_slots;
    control->words = address + offsetof(struct ring_header, words);
    control->sites = address + shape->sites_offset;
    control->warps = address + shape->warps_offset;
    control->channels[DEVLOG_CHANNEL_KEPT] =
        (struct devlog_channel){.data = address + shape->kept_offset,
                                .unit_mask = RING_KEPT_BYTES / DEVLOG_UNIT_BYTES - 1,
                                .limit = RING_KEPT_BYTES / DEVLOG_UNIT_BYTES,
                                .when_full = DEVLOG_FULL_DROP};
    control->channels[DEVLOG_CHANNEL_LOG] =
        (struct devlog_channel){.data = address + shape->data_offset,
                                .unit_mask = units - 1,
                                .step_units = units < 1U << 24 ? units : 1U << 24,
                                .ticket = shape->first_count << 32 | shape->first_position,
                                .limit = (uint32_t)shape->first_position,
                                .heard = UINT64_MAX,
                                .near_position = shape->first_position,
                                .near_count = shape->first_count};
}

void store_add_clock_point(const struct store *store, int64_t from_ns, int64_t offset_ns) {
    struct ring_header *header = store->ring->header;
    const uint32_t count = header->state.clock_points;
    header->clock[count % RING_CLOCK_POINTS] = (struct ring_clock_point){from_ns, offset_ns};
    __atomic_store_n(&header->state.clock_points, count + 1, __ATOMIC_RELEASE);
}
