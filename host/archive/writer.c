/* Writes an archive. It copies what it needs of a ring at once, so a ring's view may close between calls. */
#include "archive/writer.h"

#include "archive/carry.h"
#include "archive/columns.h"
#include "archive/tables.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define SLICE_COUNT POOL_MAX_THREADS
#define SLICE_RING_BYTES (128U << 10)
#define KEEP_UP_SHARE 8U

/* The entries of one chunk, which one thread of the pool packs. */
struct slice {
    _Alignas(128) struct encoder encoder;
    uint64_t records;
    struct buffer payload;
    struct packer packer;
    bool packed;
};

struct archive_writer {
    struct slice slices[SLICE_COUNT];
    size_t full_slices;
    size_t most_slices; /* This and the next keep one commit smaller than a part of a rotating archive. */
    size_t slice_bytes;
    uint64_t pending_records;
    pthread_mutex_t lock;
    struct pool *pool;
    struct archive_file file;
    struct archive_tables tables;
    bool sealed_as_ended; /* What the end chunk says, while there is one. */
};

/* Ends a call that took the lock. Returns whether the writer is still sound. */
static bool unlock(struct archive_writer *writer, struct problem *problem) {
    const bool failed = writer->file.failed;
    if (failed)
        *problem = writer->file.problem;
    pthread_mutex_unlock(&writer->lock);
    return !failed;
}

static void pack_slice(void *context, size_t index) {
    struct archive_writer *writer = context;
    struct slice *slice = &writer->slices[index];
    encoder_finish(&slice->encoder, &slice->payload);
    slice->packed =
        packer_pack(&slice->packer, ARCHIVE_CHUNK_ENTRIES, writer->file.chunk_count + index, &slice->payload);
}

static void commit(struct archive_writer *writer) {
    size_t count = 0;
    while (count < SLICE_COUNT && writer->slices[count].encoder.ring_bytes > 0)
        ++count;
    if (count == 0 || writer->file.failed)
        return;
    archive_file_resume(&writer->file);
    carry_rotate_if_due(&writer->tables);
    tables_flush(&writer->tables);
    pool_run(writer->pool, count, pack_slice, writer);
    for (struct slice *slice = writer->slices; slice < writer->slices + count; ++slice) {
        if (slice->packed)
            archive_file_add_packed(&writer->file, &slice->packer);
        else
            archive_file_fail_with(&writer->file, ENOMEM);
        writer->pending_records -= writer->file.failed ? 0 : slice->records;
        slice->records = 0;
    }
    writer->full_slices = 0;
    for (uint32_t i = 0; i < writer->tables.ring_count; ++i) {
        struct saved_ring *saved = writer->tables.rings[i];
        saved->written_seq = saved->next_seq;
        saved->written_records = saved->records;
    }
}

bool archive_add(struct archive_writer *writer, const struct entry *entries, size_t count, struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    struct saved_ring *saved = NULL;
    bool filled = false;
    for (size_t i = 0; i < count; ++i) {
        const struct entry *entry = &entries[i];
        const uint64_t records = entry->site != NULL ? entry->count : 0;
        writer->pending_records += records;
        if (i == 0 || entry->ring != entries[i - 1].ring)
            saved = tables_find(&writer->tables, entry->ring);
        if (saved == NULL || writer->file.failed)
            continue;
        tables_describe(&writer->tables, saved, entry);
        saved->next_seq = entry->seq + entry->count;
        saved->records += records;

        struct slice *slice = &writer->slices[writer->full_slices];
        encoder_add(&slice->encoder, saved->index, entry);
        slice->records += records;
        if (slice->encoder.ring_bytes >= writer->slice_bytes && ++writer->full_slices == writer->most_slices) {
            commit(writer);
            filled = true;
        }
    }
    /* A ring's space is given back only while nothing is pending, so a small remainder would hold all of it up. */
    if (filled)
        commit(writer);
    return unlock(writer, problem);
}

size_t archive_pending_bytes(struct archive_writer *writer) {
    size_t bytes = 0;
    pthread_mutex_lock(&writer->lock);
    for (size_t i = 0; i < SLICE_COUNT && !writer->file.failed; ++i)
        bytes += writer->slices[i].encoder.ring_bytes;
    pthread_mutex_unlock(&writer->lock);
    return bytes;
}

uint64_t archive_pending_records(struct archive_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    const uint64_t records = writer->pending_records;
    pthread_mutex_unlock(&writer->lock);
    return records;
}

bool archive_commit(struct archive_writer *writer, struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    commit(writer);
    return unlock(writer, problem);
}

bool archive_save_tables(struct archive_writer *writer, const struct ring *ring, enum ring_part part,
                         struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    commit(writer);
    struct saved_ring *saved = tables_find(&writer->tables, ring);
    if (saved != NULL)
        tables_save(&writer->tables, saved, ring, part);
    return unlock(writer, problem);
}

static bool is_behind(const struct saved_ring *saved, const struct ring *ring) {
    const uint64_t launches = __atomic_load_n(&ring->header->state.launch_count, __ATOMIC_RELAXED);
    const uint64_t area_end = __atomic_load_n(&ring->header->area.written, __ATOMIC_RELAXED);
    return launches > saved->launch_count + saved->geometry.journal_slots / KEEP_UP_SHARE ||
           area_end > saved->area_end + saved->geometry.area_bytes / KEEP_UP_SHARE;
}

bool archive_keep_up(struct archive_writer *writer, const struct ring *ring, struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    struct saved_ring *saved = tables_find(&writer->tables, ring);
    if (saved != NULL && is_behind(saved, ring))
        tables_save(&writer->tables, saved, ring, RING_JOURNAL);
    return unlock(writer, problem);
}

bool archive_add_unknown(struct archive_writer *writer, uint32_t kind, const struct buffer *payload,
                         struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    commit(writer);
    struct buffer borrowed = *payload;
    archive_file_add(&writer->file, kind, &borrowed);
    return unlock(writer, problem);
}

bool archive_sync(struct archive_writer *writer, struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    commit(writer);
    if (writer->file.end_offset == 0)
        tables_repeat(&writer->tables);
    archive_file_sync(&writer->file);
    return unlock(writer, problem);
}

static void write_end(struct archive_writer *writer, bool ended) {
    const struct archive_tables *tables = &writer->tables;
    struct buffer end = {0};
    buffer_add(&end, &(struct archive_end){ended, tables->ring_count}, sizeof(struct archive_end));
    for (uint32_t i = 0; i < tables->ring_count; ++i)
        buffer_add(&end, &tables->rings[i]->next_seq, sizeof(uint64_t));
    archive_file_add(&writer->file, ARCHIVE_CHUNK_END, &end);
    buffer_free(&end);
    writer->sealed_as_ended = ended;
}

bool archive_seal(struct archive_writer *writer, bool ended, struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    commit(writer);
    if (writer->file.end_offset == 0 || writer->sealed_as_ended != ended) {
        archive_file_resume(&writer->file);
        tables_repeat(&writer->tables);
        write_end(writer, ended);
        archive_file_sync(&writer->file);
    }
    return unlock(writer, problem);
}

static bool finish(struct archive_writer *writer, struct problem *problem) {
    pthread_mutex_lock(&writer->lock);
    archive_file_close(&writer->file);
    const bool fine = unlock(writer, problem);
    for (struct slice *slice = writer->slices; slice < writer->slices + SLICE_COUNT; ++slice) {
        encoder_free(&slice->encoder);
        buffer_free(&slice->payload);
        packer_free(&slice->packer);
    }
    tables_free(&writer->tables);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
    return fine;
}

bool archive_close(struct archive_writer *writer, bool ended, struct problem *problem) {
    archive_seal(writer, ended, problem);
    return finish(writer, problem);
}

static struct archive_writer *writer_new(const char *path, struct pool *pool, struct problem *problem) {
    struct archive_writer *writer = aligned_alloc(_Alignof(struct archive_writer), sizeof *writer);
    if (writer == NULL) {
        problem_set(problem, "there is no memory to write %s", path);
        return NULL;
    }
    memset(writer, 0, sizeof *writer);
    pthread_mutex_init(&writer->lock, NULL);
    writer->pool = pool;
    writer->most_slices = SLICE_COUNT;
    writer->slice_bytes = SLICE_RING_BYTES;
    writer->tables.file = &writer->file;
    return writer;
}

/* Returns a new writer if its file could be made, and otherwise frees it. */
static struct archive_writer *keep_if_sound(struct archive_writer *writer, struct problem *problem) {
    if (!writer->file.failed)
        return writer;
    finish(writer, problem);
    return NULL;
}

struct archive_writer *archive_create_unless(const char *path, struct pool *pool,
                                             bool (*keep)(const struct ring_identity *old, void *user), void *user,
                                             struct problem *problem) {
    struct archive_writer *writer = writer_new(path, pool, problem);
    if (writer == NULL)
        return NULL;
    const bool in_use = archive_file_claim(&writer->file, path, keep, user);
    writer = keep_if_sound(writer, problem);
    errno = in_use ? EEXIST : 0;
    return writer;
}

struct archive_writer *archive_create(const char *path, struct pool *pool, struct problem *problem) {
    return archive_create_unless(path, pool, NULL, NULL, problem);
}

struct archive_writer *archive_create_draft(const char *path, struct pool *pool, struct problem *problem) {
    struct archive_writer *writer = writer_new(path, pool, problem);
    if (writer == NULL)
        return NULL;
    archive_file_draft(&writer->file, path);
    return keep_if_sound(writer, problem);
}

void archive_rotate_within(struct archive_writer *writer, uint64_t limit_bytes) {
    rotation_start(&writer->file, limit_bytes);
    const uint64_t part_bytes = writer->file.rotation.part_bytes;
    writer->slice_bytes = part_bytes < SLICE_RING_BYTES ? part_bytes : SLICE_RING_BYTES;
    writer->most_slices =
        part_bytes / writer->slice_bytes < SLICE_COUNT ? part_bytes / writer->slice_bytes : SLICE_COUNT;
}

bool archive_has_overrun(struct archive_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    const bool overran = writer->file.rotation.overran;
    pthread_mutex_unlock(&writer->lock);
    return overran;
}

const char *archive_path(const struct archive_writer *writer) {
    return writer->file.file.path;
}

void archive_after_fork(struct archive_writer *writer) {
    own_file_close(&writer->file.file);
    own_file_close(&writer->file.rotation.previous);
}
