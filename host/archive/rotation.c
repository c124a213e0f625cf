/* Rotates an archive's files. */
#include "archive/rotation.h"

#include "archive/file.h"
#include "archive/reader.h"
#include "archive/series.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_OLDER (sizeof((struct rotation *)NULL)->sizes / sizeof(uint64_t))

static void write_head(struct archive_file *file, uint64_t number) {
    const struct archive_part_head head = {file->rotation.series, number, file->rotation.previous_chunks};
    struct buffer payload = {0};
    buffer_add(&payload, &head, sizeof head);
    archive_file_add(file, ARCHIVE_CHUNK_PART, &payload);
    buffer_free(&payload);
}

void rotation_start(struct archive_file *file, uint64_t limit_bytes) {
    file->rotation = (struct rotation){.limit_bytes = limit_bytes,
                                       .part_bytes = limit_bytes / ROTATION_PARTS,
                                       .series = ((uint64_t)clock_wall_ns() ^ (uint64_t)getpid() << 40) | 1,
                                       .number = 1,
                                       .oldest = 1,
                                       .unsynced = 1,
                                       .stem = strdup(file->file.path)};
    if (file->rotation.stem == NULL)
        archive_file_fail_with(file, ENOMEM);
    write_head(file, 1);
}

/* Where the tables alone nearly fill a part, it is let grow, or else it would hold little but them. */
bool rotation_is_due(const struct archive_file *file) {
    const struct rotation *rotation = &file->rotation;
    return rotation->limit_bytes != 0 && !file->failed && file->bytes >= rotation->part_bytes &&
           file->bytes >= rotation->carried_bytes / 2 * 3;
}

static void remove_oldest(struct rotation *rotation) {
    unlink(series_part_path(rotation->stem, rotation->oldest).text);
    rotation->older_bytes -= rotation->sizes[rotation->oldest++ % MOST_OLDER];
}

void rotation_make_room(struct archive_file *file, uint64_t bytes) {
    struct rotation *rotation = &file->rotation;
    const uint64_t needed = rotation->previous_bytes + file->bytes + bytes;
    while (rotation->oldest < rotation->number && rotation->older_bytes + needed > rotation->limit_bytes)
        remove_oldest(rotation);
    rotation->overran |= rotation->limit_bytes != 0 && needed > rotation->limit_bytes;
}

static void fail_in_the_way(struct archive_file *file, const char *path) {
    struct problem cause;
    problem_set(&cause, "%s is in the way of its rotation", path);
    archive_file_fail(file, cause.text, "move that file, or choose another path");
}

static void swap_files(struct archive_file *file) {
    const struct own_file present = file->file, previous = file->rotation.previous;
    file->rotation.previous = (struct own_file){0}; /* A child that is forked just now must not close one twice. */
    file->file = previous;
    file->rotation.previous = present;
}

void rotation_begin_part(struct archive_file *file) {
    struct rotation *rotation = &file->rotation;
    archive_file_resume(file);
    const struct series_path draft = series_part_path(rotation->stem, SERIES_DRAFT);
    const int fd = open(draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        fail_in_the_way(file, draft.text);
    if (!own_file_adopt(&rotation->previous, fd, draft.text)) {
        archive_file_fail_with(file, errno);
        return;
    }
    own_file_lock(&rotation->previous);
    swap_files(file);
    rotation->previous_bytes = file->bytes;
    rotation->previous_chunks = file->chunk_count;
    file->bytes = file->chunk_count = 0;
    archive_file_add_header(file);
    write_head(file, rotation->number + 1);
}

static bool is_same_file(const struct stat *status, dev_t device, ino_t inode) {
    return status->st_dev == device && status->st_ino == inode;
}

/* Gives the last part its numbered name. A link keeps the stem in place meanwhile, where the file system has links. */
static void name_previous(struct archive_file *file, const char *path) {
    const struct rotation *rotation = &file->rotation;
    struct stat status;
    if (lstat(rotation->stem, &status) != 0)
        return; /* The user has removed it, and the log goes on without it. */
    if (!is_same_file(&status, rotation->previous.device, rotation->previous.inode))
        archive_file_fail(file, "another file has taken its place", "leave it in place until the program ends");
    else if (lstat(path, &status) == 0)
        fail_in_the_way(file, path);
    else if (link(rotation->stem, path) != 0 && rename(rotation->stem, path) != 0)
        archive_file_fail_with(file, errno);
}

static void note_new_path(struct own_file *file, const char *path) {
    char *copy = strdup(path), *old = file->path;
    if (copy == NULL)
        return;
    file->path = copy;
    free(old);
}

/* Ends the last part with the chunk that says so. A reader does without that, so a failure here doesn't count. */
static void end_previous(struct archive_file *file) {
    struct rotation *rotation = &file->rotation;
    const struct buffer *chunk = &file->packer.chunk;
    if (packer_pack(&file->packer, ARCHIVE_CHUNK_CONTINUED, rotation->previous_chunks, &(struct buffer){0})) {
        rotation_make_room(file, chunk->size);
        if (archive_file_may_reach(rotation->previous_bytes + chunk->size) &&
            pwrite(own_file_fd(&rotation->previous), chunk->bytes, chunk->size, (off_t)rotation->previous_bytes) > 0)
            rotation->previous_bytes += chunk->size;
    }
    if (rotation->number - rotation->oldest == MOST_OLDER)
        remove_oldest(rotation);
    rotation->sizes[rotation->number++ % MOST_OLDER] = rotation->previous_bytes;
    rotation->older_bytes += rotation->previous_bytes;
}

void rotation_publish_part(struct archive_file *file) {
    struct rotation *rotation = &file->rotation;
    if (!own_file_is_open(&rotation->previous))
        return;
    const struct series_path numbered = series_part_path(rotation->stem, rotation->number);
    if (!file->failed)
        name_previous(file, numbered.text);
    if (!file->failed && rename(file->file.path, rotation->stem) != 0)
        archive_file_fail_with(file, errno);
    if (file->failed) {
        unlink(file->file.path);
        swap_files(file);
    } else {
        note_new_path(&file->file, rotation->stem);
        note_new_path(&rotation->previous, numbered.text);
        end_previous(file);
        rotation->carried_bytes = file->bytes;
        file->folder_is_synced = false;
    }
    rotation->previous_bytes = 0;
    own_file_close(&rotation->previous);
}

void rotation_sync(struct rotation *rotation) {
    rotation->unsynced = rotation->unsynced > rotation->oldest ? rotation->unsynced : rotation->oldest;
    for (; rotation->unsynced < rotation->number; ++rotation->unsynced) {
        const struct series_path path = series_part_path(rotation->stem, rotation->unsynced);
        struct archive_part_head head;
        struct own_file part;
        if (own_file_adopt(&part, series_open_part(path.text, &head), path.text))
            fsync(own_file_fd(&part));
        own_file_close(&part);
    }
}

bool rotation_has_linked(const char *stem, int fd) {
    struct archive_part_head head;
    struct stat own, other;
    return series_read_head(fd, &head) && fstat(fd, &own) == 0 &&
           lstat(series_part_path(stem, head.number).text, &other) == 0 && is_same_file(&other, own.st_dev, own.st_ino);
}

/* A kill may have cut a draft anywhere, even before its first byte. */
static bool is_leftover(const char *path, uint64_t number) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return false;
    const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct archive_part_head head;
    char magic[sizeof ARCHIVE_MAGIC];
    const ssize_t size = pread(fd, magic, sizeof magic, 0);
    const bool is_ours = number == SERIES_DRAFT ? size == 0 || (size > 0 && archive_has_magic(magic, (size_t)size))
                                                : series_read_head(fd, &head) && head.number == number;
    close(fd);
    return is_ours;
}

void rotation_remove_parts(const char *stem) {
    struct buffer numbers = {0};
    series_list(stem, &numbers);
    /* The oldest goes first, so that what a kill leaves has no gap. */
    for (size_t at = numbers.size; at > 0; at -= sizeof(uint64_t)) {
        uint64_t number;
        memcpy(&number, numbers.bytes + at - sizeof number, sizeof number);
        const struct series_path path = series_part_path(stem, number);
        if (is_leftover(path.text, number))
            unlink(path.text);
    }
    buffer_free(&numbers);
}
