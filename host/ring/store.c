/* Makes a ring, and keeps it mapped for its owner. */
#include "ring/store.h"

#include "ring/area.h"
#include "ring/sections.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PART_ALIGNMENT_BYTES 4096U
/* Pinning, madvise and a store to a mapped file all work on whole pages, which are 64 KiB on some AArch64 systems. */
#define LARGEST_PAGE_BYTES 65536U
#define DEFAULT_JOURNAL_SLOTS 4096U
#define DEFAULT_BRANCH_COUNT 8192U

/* The ticket's counters start just short of their wrap, so that every run crosses it. */
#define FIRST_POSITION (UINT32_MAX - 4095U)
#define FIRST_COUNT (UINT32_MAX - 999U)

static uint64_t round_up(uint64_t bytes, uint64_t step) {
    return (bytes + step - 1) / step * step;
}

/* Gives a part the next `bytes` of the file, and returns its offset. */
static uint64_t place(uint64_t *end, uint64_t bytes) {
    const uint64_t offset = *end;
    *end += round_up(bytes, PART_ALIGNMENT_BYTES);
    return offset;
}

static struct ring_geometry plan_geometry(const struct store_plan *plan, struct ring_section *directory) {
    struct ring_geometry shape = {.data_bytes = plan->data_bytes,
                                  .first_position = FIRST_POSITION,
                                  .first_count = FIRST_COUNT,
                                  .warp_slots = plan->warp_slots,
                                  .area_bytes = plan->area_bytes != 0 ? plan->area_bytes : STORE_AREA_BYTES};
    if (plan->has_journal) {
        shape.branch_count = plan->branch_count != 0 ? plan->branch_count : DEFAULT_BRANCH_COUNT;
        shape.journal_slots = plan->journal_slots != 0 ? plan->journal_slots : DEFAULT_JOURNAL_SLOTS;
    }
    for (const struct store_section *wish = plan->sections; wish < plan->sections + STORE_MAX_SECTIONS; ++wish)
        if (wish->kind != 0)
            directory[shape.section_count++] =
                (struct ring_section){.kind = wish->kind, .part = wish->part, .bytes = wish->bytes};

    uint64_t end = 0;
    place(&end, ring_directory_end(&shape));
    shape.sites_offset = place(&end, RING_SITE_BYTES);
    shape.kept_offset = place(&end, RING_KEPT_BYTES);
    shape.branches_offset = place(&end, shape.branch_count * sizeof(uint32_t));
    shape.journal_offset = place(&end, shape.journal_slots * sizeof(struct ring_launch));
    shape.warps_offset = place(&end, shape.warp_slots * sizeof(struct devlog_warp));
    for (uint32_t i = 0; i < shape.section_count; ++i)
        directory[i].offset = place(&end, directory[i].bytes);
    shape.data_offset = place(&end, shape.data_bytes + DEVLOG_MAX_ENTRY_BYTES);
    shape.heap_offset = round_up(end, LARGEST_PAGE_BYTES);
    shape.area_offset = shape.heap_offset + RING_MAX_HEAP_BYTES;
    shape.overflow_offset = shape.area_offset + shape.area_bytes;
    return shape;
}

/* Puts memory behind some bytes of the file, and returns 0 or an errno. Nothing may be storing to those bytes: on a
 * file system without fallocate, glibc reads a byte of each block and writes it back. */
static int reserve(struct store *store, uint64_t offset, uint64_t bytes) {
    /* Past the limit the kernel would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < offset + bytes)
        return EFBIG;
    /* A signal makes tmpfs undo all that the call has done, so under a profiler's timer a retry might never finish. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&store->file_lock);
    int error;
    do {
        const int fd = own_file_fd(&store->file);
        error = fd >= 0 ? posix_fallocate(fd, (off_t)offset, (off_t)bytes) : errno;
    } while (error == EINTR); /* SIGSTOP and a debugger still interrupt it. */
    pthread_mutex_unlock(&store->file_lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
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

static size_t mapped_bytes(const struct ring_geometry *shape) {
    return shape->overflow_offset + RING_OVERFLOW_BYTES;
}

/* Maps a ring's file, or plain memory if `fd` is -1. Returns NULL, with errno set, on failure. */
static struct ring_header *map(int fd, const struct ring_geometry *shape) {
    const int flags = MAP_SHARED | (fd >= 0 ? 0 : MAP_ANONYMOUS | MAP_NORESERVE);
    void *start = mmap(NULL, mapped_bytes(shape), PROT_READ | PROT_WRITE, flags, fd, 0);
    return start != MAP_FAILED ? start : NULL;
}

/* Opens the draft a second time, and locks it. Returns 0 or an errno. The lock can't share the mapping's descriptor,
 * because the mapping would then keep the lock alive after store_let_go. */
static int lock_file(struct store *store, int folder_fd, const char *folder) {
    char path[PATH_MAX + sizeof store->name];
    (void)snprintf(path, sizeof path, "%s/%s", folder != NULL ? folder : ".", store->name);
    const int fd = openat(folder_fd, draft_name(store).text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (!own_file_adopt(&store->file, fd, path))
        return errno;
    return own_file_lock(&store->file);
}

/* Returns NULL, with errno set and no file left behind, on failure. */
static struct ring_header *create_file(struct store *store, int folder_fd, const char *folder,
                                       const struct ring_geometry *shape) {
    const int fd = openat(folder_fd, draft_name(store).text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    struct ring_header *header = map(fd, shape);
    int error = header == NULL ? errno : 0;
    close(fd);
    if (error == 0)
        error = lock_file(store, folder_fd, folder);
    if (error == 0)
        error = reserve(store, 0, shape->heap_offset);
    if (error == 0)
        return header;
    if (header != NULL)
        munmap(header, mapped_bytes(shape));
    unlinkat(folder_fd, draft_name(store).text, 0);
    store_let_go(store);
    errno = error;
    return NULL;
}

bool store_create(struct store *store, const struct store_plan *plan, int folder_fd, const char *name,
                  struct problem *problem) {
    struct ring_section directory[STORE_MAX_SECTIONS];
    const struct ring_geometry shape = plan_geometry(plan, directory);
    const bool is_file = folder_fd >= 0;
    *store = (struct store){.file_lock = PTHREAD_MUTEX_INITIALIZER,
                            .heap_backed = is_file ? 0 : RING_MAX_HEAP_BYTES,
                            .area_backed = is_file ? 0 : shape.area_bytes,
                            .overflow_backed = is_file ? 0 : RING_OVERFLOW_BYTES,
                            .mapped_bytes = mapped_bytes(&shape),
                            .area_end = RING_AREA_FIRST_POSITION};
    (void)snprintf(store->name, sizeof store->name, "%s", name);
    struct ring_header *header = is_file ? create_file(store, folder_fd, plan->folder, &shape) : map(-1, &shape);
    if (header == NULL)
        return problem_set(problem, "can't reserve %.1f MiB for %s: %s", (double)shape.heap_offset / (1 << 20), name,
                           strerror(errno));
    memcpy(header->magic, RING_MAGIC, sizeof header->magic);
    header->format = RING_FORMAT;
    header->layout = DEVLOG_LAYOUT;
    header->geometry = shape;
    memcpy(header + 1, directory, shape.section_count * sizeof *directory);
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
    if (store_is_file(store))
        (void)renameat(folder_fd, draft_name(store).text, folder_fd, store->name);
}

void store_keep_lock(struct store *store) {
    pthread_mutex_lock(&store->file_lock);
    own_file_keep_lock(&store->file);
    pthread_mutex_unlock(&store->file_lock);
}

void store_let_go(struct store *store) {
    pthread_mutex_lock(&store->file_lock);
    own_file_close(&store->file);
    pthread_mutex_unlock(&store->file_lock);
}

void store_discard(struct store *store, int folder_fd) {
    if (store_is_file(store))
        unlinkat(folder_fd, draft_name(store).text, 0);
    store_let_go(store);
    if (store->ring != NULL)
        munmap(store->ring->header, store->mapped_bytes);
    ring_close(store->ring);
    store->ring = NULL;
}

static void claim_area(struct store *store, uint64_t end) {
    __atomic_store_n(&store->area_end, end, __ATOMIC_RELAXED);
    __atomic_store_n(&store->ring->header->area.claimed, end, __ATOMIC_RELAXED);
}

void store_reclaim(struct store *store, int folder_fd) {
    const struct ring_geometry *shape = &store->ring->geometry;
    if (store_is_file(store))
        unlinkat(folder_fd, store->name, 0);
    const uint64_t kept_bytes = round_up(shape->sites_offset, LARGEST_PAGE_BYTES);
    madvise(ring_table(store->ring, kept_bytes), shape->heap_offset - kept_bytes, MADV_REMOVE);
    /* Claiming a whole lap tells readers that every object in the area is gone. */
    claim_area(store, store->area_end + shape->area_bytes);
    __atomic_store_n(&store->ring->header->overflow_open, 0, __ATOMIC_RELAXED);
    store->area_backed = store->overflow_backed = 0;
    if (store->mapped_bytes > shape->area_offset)
        madvise(store->ring->area, store->mapped_bytes - shape->area_offset, MADV_REMOVE);
    store_let_go(store);
}

void store_leave_to_parent(struct store *store) {
    pthread_mutex_init(&store->file_lock, NULL); /* A thread that the child lacks may have held it. */
    store_let_go(store);
    /* NOLINTNEXTLINE(bugprone-unused-return-value): a forked child has no other remedy */
    (void)mmap(store->ring->header, store->mapped_bytes, PROT_READ | PROT_WRITE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void store_retire(struct store *store) {
    struct ring *ring = store->ring;
    /* Writers may be using an open overflow, and the mapping must stay in one piece. */
    const size_t kept_bytes = ring_overflow(ring) != NULL ? store->mapped_bytes : ring->geometry.heap_offset;
    store_leave_to_parent(store);
    ring->heap_bytes = store->heap_backed = store->area_backed = store->overflow_backed = 0;
    if (kept_bytes < store->mapped_bytes)
        munmap(ring_table(ring, kept_bytes), store->mapped_bytes - kept_bytes);
    store->mapped_bytes = kept_bytes;
}

struct ring *store_view(const struct store *store) {
    struct problem ignored;
    struct ring *view = ring_view(store->ring->header, &ignored);
    if (view != NULL) {
        /* A kernel may have overwritten the header's geometry, so all that follows from it is taken from the store. */
        view->geometry = store->ring->geometry;
        view->data = store->ring->data;
        view->heap = store->ring->heap;
        view->area = store->ring->area;
        view->overflow = store->ring->overflow;
        view->heap_bytes = ring_heap_bytes(store->ring);
    }
    return view;
}

/* Makes sure that the first `needed` bytes of the part at `offset` have memory behind them, of which `*backed` have it
 * already. A store to any others could raise SIGBUS. It fails for a file that has been let go, which can't grow. */
static bool back(struct store *store, uint64_t offset, size_t *backed, uint64_t needed) {
    if (needed <= *backed)
        return true;
    const uint64_t wanted = round_up(needed, LARGEST_PAGE_BYTES);
    if (reserve(store, offset + *backed, wanted - *backed) != 0)
        return false;
    *backed = wanted;
    return true;
}

uint32_t store_heap_add(struct store *store, const void *bytes, size_t size) {
    struct ring *ring = store->ring;
    const size_t offset = ring->heap_bytes + 8 - ring->heap_bytes % 8;
    if (offset + size > RING_MAX_HEAP_BYTES ||
        !back(store, ring->geometry.heap_offset, &store->heap_backed, offset + size))
        return 0;
    memcpy(ring->heap + offset, bytes, size);
    __atomic_store_n(&ring->heap_bytes, offset + size, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->header->state.heap_bytes, (uint32_t)(offset + size), __ATOMIC_RELEASE);
    return (uint32_t)offset;
}

/* Copies bytes into the area, and pads the last word with zeros. A launch's arguments can bring 4 KiB through here. */
static void copy_to_area(void *to, const char *from, size_t size) {
    uint64_t *words = to;
    uint64_t word = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < size / 8; ++i) {
        memcpy(&word, from + 8 * i, 8);
        /* ORDER(area_claimed): each store is a release, so a reader that sees it also sees the claim. */
        __atomic_store_n(&words[i], word, __ATOMIC_RELEASE);
    }
    if (size % 8 != 0) {
        word = 0;
        memcpy(&word, from + size / 8 * 8, size % 8);
        __atomic_store_n(&words[size / 8], word, __ATOMIC_RELEASE);
    }
}

uint64_t store_area_add(struct store *store, const void *bytes, size_t size) {
    const struct ring *ring = store->ring;
    const uint64_t area_bytes = ring->geometry.area_bytes;
    const uint64_t position = store->area_end, end = position + round_up(size, 8);
    if (size == 0 || size > area_bytes ||
        !back(store, ring->geometry.area_offset, &store->area_backed, end < area_bytes ? end : area_bytes))
        return 0;
    claim_area(store, end);
    const size_t start = position & (area_bytes - 1);
    const size_t before_wrap = size < area_bytes - start ? size : area_bytes - start;
    copy_to_area(ring->area + start, bytes, before_wrap);
    copy_to_area(ring->area, (const char *)bytes + before_wrap, size - before_wrap);
    /* ORDER(area_written): a reader that sees this position also sees the bytes before it. */
    __atomic_store_n(&ring->header->area.written, end, __ATOMIC_RELEASE);
    return position;
}

uint64_t store_area_room(const struct store *store, uint64_t position) {
    const uint64_t end = __atomic_load_n(&store->area_end, __ATOMIC_RELAXED);
    const uint64_t lapped_at = position + store->ring->geometry.area_bytes;
    return position != 0 && lapped_at > end ? lapped_at - end : 0;
}

bool store_open_overflow(struct store *store) {
    if (!back(store, store->ring->geometry.overflow_offset, &store->overflow_backed, RING_OVERFLOW_BYTES))
        return false;
    /* ORDER(overflow_open): a thread that sees this word may touch the overflow. */
    __atomic_store_n(&store->ring->header->overflow_open, RING_OVERFLOW_OPEN, __ATOMIC_RELEASE);
    return true;
}

void store_describe(const struct store *store, uint64_t address, struct devlog_control *control) {
    const struct ring_geometry *shape = &store->ring->geometry;
    const uint32_t units = (uint32_t)(shape->data_bytes / DEVLOG_UNIT_BYTES);
    memset(control, 0, CONTROL_HEAD_BYTES);
    control->level = DEVLOG_STOPPED;
    control->warp_slots = shape->warp_slots;
    control->words = address + offsetof(struct ring_header, words);
    control->posted_offset = RING_POSTED_OFFSET - offsetof(struct ring_header, words);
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
