/* Writes an archive. It copies what it needs of a ring at once, so a ring's view may close between calls. */
#include "archive/writer.h"

#include "archive/chunk.h"
#include "archive/columns.h"
#include "ring/area.h"
#include "ring/sections.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLICE_COUNT POOL_MAX_THREADS
#define SLICE_RING_BYTES (128U << 10)
#define PATCHES_BYTES (512U << 10) /* A chunk of patches ends once it has this much, and no patch has more. */
#define BLOCK_BYTES 64U
#define REPEAT_BYTES (256U << 10) /* Headers and sites are repeated this often, so that damage to one is outlived. */

struct slice {
    _Alignas(128) struct encoder encoder;
    struct buffer payload;
    struct packer packer;
    bool packed;
};

struct saved_ring {
    uint32_t index;
    struct ring_identity identity;
    uint64_t next_seq;
    size_t heap_bytes;
    uint64_t area_end;
    bool header_is_fresh; /* It was compared since the last commit. */
    struct {
        bool header;
        bool sites[DEVLOG_SITE_COUNT];
    } described;
    uint8_t tables[]; /* As a reader will have them. */
};

struct archive_writer {
    struct slice slices[SLICE_COUNT];
    size_t full_slices;
    struct pool *pool;
    int fd;
    char *path;
    uint64_t file_bytes;
    uint64_t described_at;
    uint64_t chunk_count;
    uint64_t table_bytes;
    struct buffer patches;
    struct buffer area;
    struct packer packer;
    uint32_t ring_count;
    struct saved_ring *rings[ARCHIVE_MAX_RINGS];
    bool failed;
    struct problem problem;
};

static void fail(struct archive_writer *writer, const char *cause, const char *remedy) {
    if (!writer->failed)
        problem_set(&writer->problem, "can't write %s: %s; %s", writer->path, cause, remedy);
    writer->failed = true;
}

static void fail_with_errno(struct archive_writer *writer, int error) {
    fail(writer, strerror(error),
         error == EFBIG                       ? "raise the limit on a file's size (ulimit -f), or log less"
         : error == ENOSPC || error == EDQUOT ? "the disk is full, so free some space or choose another"
         : error == ENOENT                    ? "make its folder first"
         : error == ENOMEM                    ? "free some memory"
                                              : "choose another path");
}

static bool outcome(const struct archive_writer *writer, struct problem *problem) {
    if (writer->failed)
        *problem = writer->problem;
    return !writer->failed;
}

static void write_bytes(struct archive_writer *writer, const char *bytes, size_t size) {
    /* Asking first, since a write past the limit would raise SIGXFSZ in the user's thread. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && writer->file_bytes + size > limit.rlim_cur)
        fail_with_errno(writer, EFBIG);
    for (size_t done = 0; done < size && !writer->failed;) {
        const ssize_t written = write(writer->fd, bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            fail_with_errno(writer, written == 0 ? EIO : errno);
    }
    writer->file_bytes += size;
}

static void write_packed(struct archive_writer *writer, const struct packer *packer, bool packed) {
    if (packed)
        write_bytes(writer, packer->chunk.bytes, packer->chunk.size);
    else
        fail_with_errno(writer, ENOMEM);
    ++writer->chunk_count;
}

static void write_chunk(struct archive_writer *writer, enum archive_chunk_kind kind, struct buffer *payload) {
    if (!writer->failed)
        write_packed(writer, &writer->packer, packer_pack(&writer->packer, kind, writer->chunk_count, payload));
    payload->size = 0;
}

static void add_patch(struct archive_writer *writer, const struct saved_ring *saved, uint64_t offset,
                      const uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size; done += PATCHES_BYTES) {
        const size_t part = size - done < PATCHES_BYTES ? size - done : PATCHES_BYTES;
        const struct archive_patch patch = {saved->index, (uint32_t)part, offset + done};
        buffer_add(&writer->patches, &patch, sizeof patch);
        buffer_add(&writer->patches, bytes + done, part);
        if (writer->patches.size >= PATCHES_BYTES)
            write_chunk(writer, ARCHIVE_CHUNK_PATCHES, &writer->patches);
    }
}

static void add_changes(struct archive_writer *writer, struct saved_ring *saved, const struct ring *ring,
                        uint64_t offset, uint64_t end) {
    uint64_t run = offset; /* Where the changed blocks before this one begin. */
    for (uint64_t at = offset; at < end; at += BLOCK_BYTES) {
        uint8_t block[BLOCK_BYTES];
        const size_t size = end - at < BLOCK_BYTES ? end - at : BLOCK_BYTES;
        ring_copy_shared(block, ring_table(ring, at), size);
        if (memcmp(block, saved->tables + at, size) != 0) {
            memcpy(saved->tables + at, block, size);
        } else {
            add_patch(writer, saved, run, saved->tables + run, at - run);
            run = at + size;
        }
    }
    add_patch(writer, saved, run, saved->tables + run, end - run);
}

static void add_header(struct archive_writer *writer, struct saved_ring *saved, const struct ring *ring) {
    if (saved->described.header) {
        add_changes(writer, saved, ring, offsetof(struct ring_header, words), ARCHIVE_RING_HEADER_BYTES);
    } else {
        ring_copy_shared(saved->tables, ring->header, ARCHIVE_RING_HEADER_BYTES);
        memcpy(saved->tables + offsetof(struct ring_header, geometry), &ring->geometry, sizeof ring->geometry);
        add_patch(writer, saved, 0, saved->tables, ARCHIVE_RING_HEADER_BYTES);
        const size_t start = sizeof(struct ring_header), size = ring_directory_end(&ring->geometry) - start;
        ring_copy_shared(saved->tables + start, ring_table(ring, start), size);
        add_patch(writer, saved, start, saved->tables + start, size);
    }
    saved->described.header = saved->header_is_fresh = true;
}

static void add_site(struct archive_writer *writer, struct saved_ring *saved, const struct entry *entry) {
    const struct site *site = entry->site;
    const uint64_t offset = entry->ring->geometry.sites_offset + (uint64_t)site->number * DEVLOG_SITE_GRANULE_BYTES;
    ring_copy_shared(saved->tables + offset, ring_table(entry->ring, offset), site->bytes);
    add_patch(writer, saved, offset, saved->tables + offset, site->bytes);
    saved->described.sites[site->number] = true;
}

static bool take_table_room(struct archive_writer *writer, uint64_t bytes, uint32_t rings) {
    writer->table_bytes += bytes;
    if (writer->table_bytes > ARCHIVE_MAX_TABLE_BYTES || writer->ring_count + rings > ARCHIVE_MAX_RINGS)
        fail(writer, "it holds as many rings as an archive can", "reset the device less often");
    return !writer->failed;
}

/* Two views of one ring are the same ring. NULL if the writer has failed. */
static struct saved_ring *find_ring(struct archive_writer *writer, const struct ring *ring) {
    for (uint32_t i = 0; i < writer->ring_count; ++i) {
        const struct saved_ring *saved = writer->rings[i];
        if (memcmp(&saved->identity, &ring->identity, offsetof(struct ring_identity, host)) == 0 &&
            memcmp(saved->tables + offsetof(struct ring_header, geometry), &ring->geometry, sizeof ring->geometry) == 0)
            return writer->rings[i];
    }
    if (!take_table_room(writer, ring->geometry.data_offset, 1))
        return NULL;
    struct saved_ring *saved = calloc(1, sizeof *saved + ring->geometry.data_offset);
    if (saved == NULL) {
        fail_with_errno(writer, ENOMEM);
        return NULL;
    }
    saved->index = writer->ring_count;
    saved->identity = ring->identity;
    add_header(writer, saved, ring);
    return writer->rings[writer->ring_count++] = saved;
}

static void pack_slice(void *context, size_t index) {
    struct archive_writer *writer = context;
    struct slice *slice = &writer->slices[index];
    encoder_finish(&slice->encoder, &slice->payload);
    slice->packed = packer_pack(&slice->packer, ARCHIVE_CHUNK_ENTRIES, writer->chunk_count + index, &slice->payload);
}

static void commit(struct archive_writer *writer) {
    size_t count = 0;
    while (count < SLICE_COUNT && writer->slices[count].encoder.ring_bytes > 0)
        ++count;
    if (count == 0 || writer->failed)
        return;
    if (writer->patches.size > 0 || writer->patches.failed)
        write_chunk(writer, ARCHIVE_CHUNK_PATCHES, &writer->patches);
    pool_run(writer->pool, count, pack_slice, writer);
    for (size_t i = 0; i < count; ++i)
        write_packed(writer, &writer->slices[i].packer, writer->slices[i].packed);
    writer->full_slices = 0;

    const bool repeats = writer->file_bytes - writer->described_at >= REPEAT_BYTES;
    writer->described_at = repeats ? writer->file_bytes : writer->described_at;
    for (uint32_t i = 0; i < writer->ring_count; ++i) {
        writer->rings[i]->header_is_fresh = false;
        if (repeats)
            memset(&writer->rings[i]->described, 0, sizeof writer->rings[i]->described);
    }
}

bool archive_add(struct archive_writer *writer, const struct entry *entries, size_t count, struct problem *problem) {
    struct saved_ring *saved = NULL;
    for (size_t i = 0; i < count && !writer->failed; ++i) {
        const struct entry *entry = &entries[i];
        if (i == 0 || entry->ring != entries[i - 1].ring)
            saved = find_ring(writer, entry->ring);
        if (saved == NULL)
            break;
        if (!saved->header_is_fresh || entry->site == NULL) /* The header says why records are lost. */
            add_header(writer, saved, entry->ring);
        if (entry->site != NULL && !saved->described.sites[entry->site->number])
            add_site(writer, saved, entry);
        saved->next_seq = entry->seq + entry->count;

        struct encoder *encoder = &writer->slices[writer->full_slices].encoder;
        encoder_add(encoder, saved->index, entry);
        if (encoder->ring_bytes >= SLICE_RING_BYTES && ++writer->full_slices == SLICE_COUNT)
            commit(writer);
    }
    return outcome(writer, problem);
}

size_t archive_pending_bytes(const struct archive_writer *writer) {
    size_t bytes = 0;
    for (size_t i = 0; i < SLICE_COUNT && !writer->failed; ++i)
        bytes += writer->slices[i].encoder.ring_bytes;
    return bytes;
}

bool archive_commit(struct archive_writer *writer, struct problem *problem) {
    commit(writer);
    return outcome(writer, problem);
}

static void write_area_piece(uint64_t position, size_t size, void *user) {
    struct archive_writer *writer = user;
    if (writer->patches.size > 0) /* They may be what introduces the ring. */
        write_chunk(writer, ARCHIVE_CHUNK_PATCHES, &writer->patches);
    memcpy(writer->area.bytes + offsetof(struct archive_area, position), &position, sizeof position);
    writer->area.size = sizeof(struct archive_area) + size;
    write_chunk(writer, ARCHIVE_CHUNK_AREA, &writer->area);
}

static void write_area(struct archive_writer *writer, struct saved_ring *saved, const struct ring *ring) {
    const struct archive_area head = {.ring = saved->index};
    char *chunk = buffer_reserve(&writer->area, sizeof head + PATCHES_BYTES);
    if (chunk == NULL) {
        fail_with_errno(writer, ENOMEM);
        return;
    }
    memcpy(chunk, &head, sizeof head);
    ring_area_visit(ring, &saved->area_end, chunk + sizeof head, PATCHES_BYTES, write_area_piece, writer);
}

bool archive_save_tables(struct archive_writer *writer, const struct ring *ring, enum ring_part part,
                         struct problem *problem) {
    commit(writer);
    struct saved_ring *saved = writer->failed ? NULL : find_ring(writer, ring);
    if (saved == NULL)
        return outcome(writer, problem);

    /* The header comes first and the heap last, so that all that one part names is in those after it. */
    const struct ring_geometry *shape = &ring->geometry;
    add_header(writer, saved, ring);
    struct ring_section section;
    for (uint32_t i = 0; part != RING_EVERYTHING && i < shape->section_count; ++i)
        if (ring_section_at(ring, i, &section) && section.part <= part)
            add_changes(writer, saved, ring, section.offset, section.offset + (section.bytes + 7) / 8 * 8);
    if (part == RING_JOURNAL)
        add_changes(writer, saved, ring, shape->branches_offset, shape->warps_offset);
    else if (part == RING_EVERYTHING)
        add_changes(writer, saved, ring, shape->sites_offset, shape->data_offset);
    const size_t heap_bytes = ring_heap_bytes(ring), before = saved->heap_bytes;
    if (heap_bytes > before && take_table_room(writer, heap_bytes - before, 0)) {
        add_patch(writer, saved, shape->heap_offset + before, ring->heap + before, heap_bytes - before);
        saved->heap_bytes = heap_bytes;
    }
    write_area(writer, saved, ring);
    write_chunk(writer, ARCHIVE_CHUNK_LAST_PATCHES, &writer->patches);
    return outcome(writer, problem);
}

/* Nothing in the file is touched until it is known to be ours, and idle. */
static void claim_file(struct archive_writer *writer) {
    struct stat file = {0};
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    writer->fd = open(writer->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    const int error = writer->fd < 0 || fstat(writer->fd, &file) != 0 ? errno : 0;
    if (error != 0 && error != ELOOP)
        fail_with_errno(writer, error);
    else if (error == ELOOP || file.st_nlink > 1)
        fail(writer, "it is a link", "remove it, or choose another path");
    else if (!S_ISREG(file.st_mode))
        fail(writer, "it is not a regular file", "choose another path");
    else if (file.st_uid != geteuid())
        fail(writer, "another user owns it", "choose another path");
    else if (fcntl(writer->fd, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
        fail(writer, "a live process is writing it", "choose another path, or put %p in DEVLOG_FILE for the pid");
    else if (fchmod(writer->fd, 0600) != 0 || ftruncate(writer->fd, 0) != 0)
        fail_with_errno(writer, errno);
}

static bool finish(struct archive_writer *writer, struct problem *problem) {
    /* A network file system may not tell of a full disk until now. */
    if (writer->fd >= 0 && close(writer->fd) != 0 && errno != EINTR)
        fail_with_errno(writer, errno);
    const bool fine = outcome(writer, problem);
    for (size_t i = 0; i < SLICE_COUNT; ++i) {
        encoder_free(&writer->slices[i].encoder);
        buffer_free(&writer->slices[i].payload);
        packer_free(&writer->slices[i].packer);
    }
    for (uint32_t i = 0; i < writer->ring_count; ++i)
        free(writer->rings[i]);
    packer_free(&writer->packer);
    buffer_free(&writer->patches);
    buffer_free(&writer->area);
    free(writer->path);
    free(writer);
    return fine;
}

struct archive_writer *archive_create(const char *path, struct pool *pool, struct problem *problem) {
    struct archive_writer *writer = aligned_alloc(_Alignof(struct archive_writer), sizeof *writer);
    char *copy = strdup(path);
    if (writer == NULL || copy == NULL) {
        free(writer);
        free(copy);
        problem_set(problem, "there is no memory to write %s", path);
        return NULL;
    }
    memset(writer, 0, sizeof *writer);
    writer->path = copy;
    writer->pool = pool;
    claim_file(writer);
    struct archive_header header = {.format = ARCHIVE_FORMAT};
    memcpy(header.magic, ARCHIVE_MAGIC, sizeof header.magic);
    write_bytes(writer, (const char *)&header, sizeof header);
    if (!writer->failed)
        return writer;
    finish(writer, problem);
    return NULL;
}

bool archive_close(struct archive_writer *writer, bool ended, struct problem *problem) {
    commit(writer);
    struct buffer end = {0};
    buffer_add(&end, &(struct archive_end){ended, writer->ring_count}, sizeof(struct archive_end));
    for (uint32_t i = 0; i < writer->ring_count; ++i)
        buffer_add(&end, &writer->rings[i]->next_seq, sizeof(uint64_t));
    write_chunk(writer, ARCHIVE_CHUNK_END, &end);
    buffer_free(&end);
    return finish(writer, problem);
}

void archive_after_fork(struct archive_writer *writer) {
    close(writer->fd);
    writer->fd = -1;
}
