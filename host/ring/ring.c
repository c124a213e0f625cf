/* Opens views of a ring, checks its header, and reads its tables and its heap. */
#include "ring/ring.h"

#include "ring/area.h"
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

static bool overflow_valid(const struct ring_geometry *shape) {
    return shape->overflow_offset == 0 ||
           (shape->overflow_offset >= shape->heap_offset + RING_MAX_HEAP_BYTES &&
            shape->overflow_offset <= 4 * RING_MAX_BYTES && shape->overflow_offset % DEVLOG_UNIT_BYTES == 0);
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
           shape->section_count <= RING_MAX_SECTIONS && area_valid(shape) && overflow_valid(shape) &&
           shape->heap_offset >= end + shape->data_bytes + DEVLOG_MAX_ENTRY_BYTES &&
           shape->heap_offset <= 2 * RING_MAX_BYTES && shape->first_position <= UINT32_MAX &&
           shape->first_position % DEVLOG_LINE_UNITS == 0 && shape->first_count <= UINT32_MAX;
}

bool ring_is_too_new(const struct ring_header *header, const char *name, struct problem *problem) {
    if (memcmp(header->magic, RING_MAGIC, sizeof header->magic) != 0)
        return false;
    if (header->format > RING_FORMAT)
        return !problem_set(problem, "%s is a ring of format %u, and this build reads up to %u; upgrade devlog", name,
                            header->format, RING_FORMAT);
    if (header->layout > DEVLOG_LAYOUT)
        return !problem_set(problem, "%s has records of layout %u, and this build reads up to %u; upgrade devlog", name,
                            header->layout, DEVLOG_LAYOUT);
    return false;
}

static bool header_valid(const struct ring_header *header, const char *name, struct problem *problem) {
    if (memcmp(header->magic, RING_MAGIC, sizeof header->magic) != 0)
        return problem_set(problem, "%s is not a devlog ring or archive", name);
    if (ring_is_too_new(header, name, problem))
        return false;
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
        ring->overflow = ring_table(ring, ring->geometry.overflow_offset);
    }
    return ring;
}

/* Reserves addresses, so that what is stored there never moves. Only the pages in use cost memory. */
static uint8_t *reserve_addresses(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start != MAP_FAILED ? start : NULL;
}

struct ring *ring_blank(const struct ring_header *header, const char *name, struct problem *problem) {
    struct ring *ring = ring_new(header, name, problem);
    if (ring == NULL)
        return NULL;
    ring->heap = reserve_addresses(RING_MAX_HEAP_BYTES);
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

/* How long a ring's file must be, by its header. A short heap or overflow is noticed when it is read. */
static uint64_t least_file_bytes(const struct ring_geometry *shape, uint64_t area_written) {
    const uint64_t used = area_written < shape->area_bytes ? area_written : shape->area_bytes;
    return used > 0 ? shape->area_offset + used : shape->heap_offset;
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
    ring->damaged =
        fstat(fd, &status) != 0 || (uint64_t)status.st_size < least_file_bytes(&ring->geometry, header.area.written);
    ring_refresh(ring, RING_EVERYTHING);
    return ring;
}

static bool lies_within(uint64_t offset, size_t size, uint64_t start, uint64_t bytes) {
    return offset >= start && offset - start <= bytes && size <= bytes - (offset - start);
}

static bool in_overflow(const struct ring *ring, uint64_t offset, size_t size) {
    const uint64_t start = ring->geometry.overflow_offset;
    return start != 0 && lies_within(offset, size, start, RING_OVERFLOW_BYTES);
}

/* Gives a view that is not mapped its own copy of the overflow. Returns false if memory ran out. */
static bool make_overflow(struct ring *ring) {
    if (ring->overflow == NULL)
        ring->overflow = reserve_addresses(RING_OVERFLOW_BYTES);
    return ring->overflow != NULL;
}

uint8_t *ring_overflow(const struct ring *ring) {
    /* ORDER(overflow_open): the owner stores this word after it has put memory behind the overflow. */
    const bool is_open =
        ring->data == NULL || __atomic_load_n(&ring->header->overflow_open, __ATOMIC_ACQUIRE) == RING_OVERFLOW_OPEN;
    return is_open && ring->geometry.overflow_offset != 0 ? ring->overflow : NULL;
}

bool ring_patch(struct ring *ring, uint64_t offset, const void *bytes, size_t size) {
    const struct ring_geometry *shape = &ring->geometry;
    ++ring->changes;
    if (lies_within(offset, size, 0, shape->data_offset)) {
        memcpy(ring_table(ring, offset), bytes, size);
        TERMINATE(ring->header->state.archive);
        return true;
    }
    if (in_overflow(ring, offset, size) && make_overflow(ring)) {
        memcpy(ring->overflow + (offset - shape->overflow_offset), bytes, size);
        return true;
    }
    if (!lies_within(offset, size, shape->heap_offset, RING_MAX_HEAP_BYTES))
        return false;
    offset -= shape->heap_offset;
    memcpy(ring->heap + offset, bytes, size);
    if (offset + size > ring->heap_bytes)
        ring->heap_bytes = offset + size;
    return true;
}

void ring_copy(struct ring *to, const struct ring *from, enum ring_part part) {
    const struct ring_geometry *shape = &from->geometry;
    ring_patch(to, 0, from->header, part == RING_HEADER ? ring_directory_end(shape) : shape->data_offset);
    struct ring_section section;
    for (uint32_t i = 0; part == RING_HEADER && i < shape->section_count; ++i)
        if (ring_section_at(from, i, &section) && section.part == RING_HEADER)
            ring_patch(to, section.offset, ring_table(from, section.offset), section.bytes);
    if (ring_heap_bytes(from) > 0)
        ring_patch(to, shape->heap_offset, from->heap, ring_heap_bytes(from));
    if (part != RING_HEADER)
        ring_area_copy(to, from);
    if (part != RING_HEADER && ring_overflow(from) != NULL)
        ring_patch(to, shape->overflow_offset, ring_overflow(from), RING_OVERFLOW_BYTES);
}

static void free_sites(struct site **sites, size_t count) {
    for (size_t i = 0; sites != NULL && i < count; ++i)
        if (sites[i] != NULL) /* Most are NULL, and the test is quicker than the call. */
            free(sites[i]);
}

void ring_close(struct ring *ring) {
    if (ring == NULL)
        return;
    free_sites(ring->sites, DEVLOG_SITE_COUNT);
    free_sites(ring->overflow_sites, DEVLOG_SITE_LIMIT);
    free((void *)ring->overflow_sites);
    if (ring->data == NULL) {
        free(ring->header);
        free(ring->area);
        if (ring->heap != NULL)
            munmap(ring->heap, RING_MAX_HEAP_BYTES);
        if (ring->overflow != NULL)
            munmap(ring->overflow, RING_OVERFLOW_BYTES);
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

static bool file_has_overflow(struct ring *ring) {
    uint64_t word = RING_OVERFLOW_OPEN;
    if (ring->overflow == NULL)
        ring_read(ring, offsetof(struct ring_header, overflow_open), &word, sizeof word);
    return word == RING_OVERFLOW_OPEN && make_overflow(ring);
}

void ring_refresh_range(struct ring *ring, uint64_t offset, size_t size) {
    if (ring->fd < 0)
        return;
    ++ring->changes;
    if (lies_within(offset, size, 0, ring->geometry.data_offset))
        ring_read(ring, offset, ring_table(ring, offset), size);
    else if (in_overflow(ring, offset, size) && file_has_overflow(ring))
        ring_read(ring, offset, ring->overflow + (offset - ring->geometry.overflow_offset), size);
}

/* The owner may have rewritten a slot of the journal while it was being read, which leaves the old launch's number on
 * the new launch's words. Only the slots of launches after the `counted` ones can be so, and they are emptied. */
static void drop_torn_launches(struct ring *ring, uint64_t counted) {
    const struct ring_geometry *shape = &ring->geometry;
    struct ring_launch *slots = (void *)ring_table(ring, shape->journal_offset);
    uint64_t count, number;
    ring_read(ring, offsetof(struct ring_header, state.launch_count), &count, sizeof count);
    for (uint64_t i = 1; i <= count - counted && i <= shape->journal_slots; ++i)
        slots[(counted + i) % shape->journal_slots].number = 0;
    /* The next launch may be half written, and not counted yet. */
    const size_t next = (count + 1) % shape->journal_slots;
    ring_read(ring, shape->journal_offset + next * sizeof *slots, &number, sizeof number);
    slots[next].number = slots[next].number == number ? number : 0;
}

void ring_refresh(struct ring *ring, enum ring_part part) {
    if (ring->fd < 0)
        return;
    /* The header is read first, so that everything it counts is already in the tables that are read after it. */
    const struct ring_geometry *shape = &ring->geometry;
    ring_refresh_range(ring, 0, ring_directory_end(shape));
    TERMINATE(ring->header->state.archive);
    if (part == RING_EVERYTHING) {
        ring_refresh_range(ring, shape->sites_offset, shape->data_offset - shape->sites_offset);
        ring_refresh_range(ring, shape->overflow_offset, shape->overflow_offset != 0 ? RING_OVERFLOW_BYTES : 0);
    } else {
        struct ring_section section;
        for (uint32_t i = 0; i < shape->section_count; ++i)
            if (ring_section_at(ring, i, &section) && section.part <= part)
                ring_refresh_range(ring, section.offset, section.bytes);
        if (part == RING_HEADER)
            return;
        ring_refresh_range(ring, shape->branches_offset, shape->warps_offset - shape->branches_offset);
    }
    if (shape->journal_slots > 0)
        drop_torn_launches(ring, ring->header->state.launch_count);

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
