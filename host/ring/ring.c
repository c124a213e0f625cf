/* Opens views of a ring, checks its header, and reads its tables and its heap. */
#include "ring/ring.h"

#include "ring/sections.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_power_of_two(uint64_t number, uint64_t least, uint64_t most) {
    return number >= least && number <= most && (number & (number - 1)) == 0;
}

static bool area_valid(const struct ring_geometry *shape) {
    return shape->area_bytes == 0 ||
           (is_power_of_two(shape->area_bytes, RING_MIN_AREA_BYTES, RING_MAX_AREA_BYTES) &&
            shape->area_offset >= shape->heap_offset + RING_MAX_HEAP_BYTES &&
            shape->area_offset <= 4 * RING_MAX_BYTES && shape->area_offset % DEVLOG_UNIT_BYTES == 0);
}

static bool geometry_valid(const struct ring_geometry *shape) {
    const struct {
        uint64_t offset, bytes;
    } parts[] = {{0, ring_directory_end(shape)},
                 {shape->sites_offset, RING_SITE_BYTES},
                 {shape->kept_offset, RING_KEPT_BYTES},
                 {shape->branches_offset, (uint64_t)shape->branch_count * sizeof(uint32_t)},
                 {shape->journal_offset, (uint64_t)shape->journal_slots * sizeof(struct ring_launch)},
                 {shape->warps_offset, (uint64_t)shape->warp_slots * sizeof(struct devlog_warp)},
                 {shape->data_offset, 0}};
    uint64_t end = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) {
        if (parts[i].offset < end || parts[i].offset > RING_MAX_TABLE_BYTES || parts[i].offset % DEVLOG_UNIT_BYTES != 0)
            return false;
        end = parts[i].offset + parts[i].bytes;
    }
    return is_power_of_two(shape->data_bytes, RING_MIN_BYTES, RING_MAX_BYTES) &&
           shape->section_count <= RING_MAX_SECTIONS && area_valid(shape) &&
           shape->heap_offset >= end + shape->data_bytes + DEVLOG_MAX_ENTRY_BYTES &&
           shape->heap_offset <= 2 * RING_MAX_BYTES && shape->first_position <= UINT32_MAX &&
           shape->first_position % DEVLOG_LINE_UNITS == 0 && shape->first_count <= UINT32_MAX;
}

static bool header_valid(const struct ring_header *header, const char *name, struct problem *problem) {
    if (memcmp(header->magic, RING_MAGIC, sizeof header->magic) != 0)
        return problem_set(problem, "%s is not a devlog ring or archive", name);
    if (header->format > RING_FORMAT)
        return problem_set(problem, "%s is a ring of format %u, and this build reads up to %u; upgrade devlog", name,
                           header->format, RING_FORMAT);
    if (header->layout > DEVLOG_LAYOUT)
        return problem_set(problem, "%s has records of layout %u, and this build reads up to %u; upgrade devlog", name,
                           header->layout, DEVLOG_LAYOUT);
    if (header->format == 0 || !geometry_valid(&header->geometry))
        return problem_set(problem, "%s has a damaged header, so it can't be read", name);
    return true;
}

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static struct ring *ring_new(const struct ring_header *header, const char *name, struct problem *problem) {
    if (!header_valid(header, name, problem))
        return NULL;
    struct ring *ring = calloc(1, sizeof *ring);
    if (ring == NULL) {
        problem_set(problem, "there is no memory to read %s", name);
        return NULL;
    }
    ring->fd = -1;
    ring->geometry = header->geometry;
    ring->identity = header->identity;
    TERMINATE(ring->identity.host);
    TERMINATE(ring->identity.job);
    TERMINATE(ring->identity.run);
    TERMINATE(ring->identity.gpu);
    TERMINATE(ring->identity.command);
    return ring;
}

struct ring *ring_view(struct ring_header *header, struct problem *problem) {
    struct ring *ring = ring_new(header, "the ring", problem);
    if (ring != NULL) {
        ring->header = header;
        ring->data = ring_table(ring, ring->geometry.data_offset);
        ring->heap = ring_table(ring, ring->geometry.heap_offset);
        ring->area = ring_table(ring, ring->geometry.area_offset);
    }
    return ring;
}

struct ring *ring_blank(const struct ring_header *header, const char *name, struct problem *problem) {
    struct ring *ring = ring_new(header, name, problem);
    if (ring == NULL)
        return NULL;
    /* The heap is reserved whole, so that strings in it never move. Only the pages in use cost memory. */
    void *heap =
        mmap(NULL, RING_MAX_HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ring->heap = heap != MAP_FAILED ? heap : NULL;
    ring->header = calloc(1, ring->geometry.data_offset);
    if (ring->heap == NULL || ring->header == NULL) {
        problem_set(problem, "there is no memory to read %s", name);
        ring_close(ring);
        return NULL;
    }
    ring_copy_shared(ring->header, header, sizeof *header);
    TERMINATE(ring->header->state.archive);
    return ring;
}

struct ring *ring_open(int fd, const char *name, struct problem *problem) {
    struct ring_header header = {0};
    struct ring *ring = NULL;
    const ssize_t size = pread(fd, &header, sizeof header, 0);
    if (size < 0)
        problem_set(problem, "can't read %s: %s", name, strerror(errno));
    else if (size == 0)
        problem_set(problem, "%s is empty, so it is not a devlog ring or archive", name);
    else
        ring = ring_blank(&header, name, problem);
    if (ring == NULL) {
        close(fd);
        return NULL;
    }
    ring->fd = fd;
    struct stat status;
    ring->damaged = fstat(fd, &status) != 0 || (uint64_t)status.st_size < ring->geometry.heap_offset;
    ring_refresh(ring, RING_EVERYTHING);
    return ring;
}

bool ring_patch(struct ring *ring, uint64_t offset, const void *bytes, size_t size) {
    const struct ring_geometry *shape = &ring->geometry;
    if (offset <= shape->data_offset && size <= shape->data_offset - offset) {
        memcpy(ring_table(ring, offset), bytes, size);
        TERMINATE(ring->header->state.archive);
        return true;
    }
    offset -= shape->heap_offset;
    if (offset > RING_MAX_HEAP_BYTES || size > RING_MAX_HEAP_BYTES - offset)
        return false;
    memcpy(ring->heap + offset, bytes, size);
    if (offset + size > ring->heap_bytes)
        ring->heap_bytes = offset + size;
    return true;
}

void ring_close(struct ring *ring) {
    if (ring == NULL)
        return;
    for (size_t i = 0; i < DEVLOG_SITE_COUNT; ++i)
        if (ring->sites[i] != NULL) /* Most are NULL, and the test is quicker than the call. */
            free(ring->sites[i]);
    if (ring->data == NULL) {
        free(ring->header);
        free(ring->area);
        if (ring->heap != NULL)
            munmap(ring->heap, RING_MAX_HEAP_BYTES);
    }
    if (ring->fd >= 0)
        close(ring->fd);
    free(ring);
}

void ring_read(struct ring *ring, uint64_t offset, void *to, size_t size) {
    const ssize_t result = pread(ring->fd, to, size, (off_t)offset);
    const size_t got = result > 0 ? (size_t)result : 0;
    memset((char *)to + got, 0, size - got);
    ring->damaged |= got < size;
}

void ring_refresh_range(struct ring *ring, uint64_t offset, size_t size) {
    if (ring->fd >= 0)
        ring_read(ring, offset, ring_table(ring, offset), size);
}

void ring_refresh(struct ring *ring, enum ring_part part) {
    if (ring->fd < 0)
        return;
    /* The header comes first: all that it counts is then already in the tables behind it. */
    const struct ring_geometry *shape = &ring->geometry;
    ring_refresh_range(ring, 0, ring_directory_end(shape));
    TERMINATE(ring->header->state.archive);
    if (part == RING_EVERYTHING) {
        ring_refresh_range(ring, shape->sites_offset, shape->data_offset - shape->sites_offset);
    } else {
        struct ring_section section;
        for (uint32_t i = 0; i < shape->section_count; ++i)
            if (ring_section_at(ring, i, &section) && section.part <= part)
                ring_refresh_range(ring, section.offset, section.bytes);
        if (part == RING_HEADER)
            return;
        ring_refresh_range(ring, shape->branches_offset, shape->warps_offset - shape->branches_offset);
    }

    uint32_t heap_bytes;
    ring_read(ring, offsetof(struct ring_header, state.heap_bytes), &heap_bytes, sizeof heap_bytes);
    if (heap_bytes > ring->heap_bytes && heap_bytes <= RING_MAX_HEAP_BYTES) {
        ring_read(ring, shape->heap_offset + ring->heap_bytes, ring->heap + ring->heap_bytes,
                  heap_bytes - ring->heap_bytes);
        ring->heap_bytes = heap_bytes;
    }
}

size_t ring_heap_bytes(const struct ring *ring) {
    return __atomic_load_n(&ring->heap_bytes, __ATOMIC_ACQUIRE);
}

const void *ring_heap_object(const struct ring *ring, uint64_t offset, size_t size) {
    const size_t used = ring_heap_bytes(ring);
    return offset != 0 && offset % 8 == 0 && offset <= used && size <= used - offset ? ring->heap + offset : NULL;
}

const char *ring_heap_text(const struct ring *ring, uint32_t offset) {
    const char *text = ring_heap_object(ring, offset, 1);
    const size_t room = ring_heap_bytes(ring) - offset;
    return text != NULL && memchr(text, '\0', room < RING_MAX_TEXT_BYTES ? room : RING_MAX_TEXT_BYTES) != NULL ? text
                                                                                                               : "";
}

int64_t ring_time_ns(const struct ring *ring, uint64_t stored_ns, unsigned bits) {
    const struct ring_header *header = ring->header;
    const uint32_t points = __atomic_load_n(&header->state.clock_points, __ATOMIC_ACQUIRE);
    const struct ring_clock_point *point = &header->clock[(points - 1) % RING_CLOCK_POINTS];

    /* The sums are unsigned, since a damaged ring can hold anything. Records mostly precede the last sign of life. */
    const uint64_t span = UINT64_C(1) << bits;
    const uint64_t alive_ns = (uint64_t)__atomic_load_n(&header->state.alive_ns, __ATOMIC_RELAXED);
    const uint64_t earliest = alive_ns - (uint64_t)point->offset_ns - span / 8 * 7;
    const uint64_t time = earliest + (stored_ns - earliest) % span;

    for (uint32_t back = 2; back <= points && back <= RING_CLOCK_POINTS && point->from_ns > (int64_t)time; ++back)
        point = &header->clock[(points - back) % RING_CLOCK_POINTS];
    return (int64_t)((time + (uint64_t)point->offset_ns) % (UINT64_C(1) << 62));
}
