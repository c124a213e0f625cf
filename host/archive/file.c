/* Claims an archive's file, appends chunks to it, and makes it durable. */
#include "archive/file.h"

#include "archive/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

void archive_file_fail(struct archive_file *file, const char *cause, const char *remedy) {
    if (!file->failed)
        problem_set(&file->problem, "can't write %s: %s; %s", file->name != NULL ? file->name : "the archive", cause,
                    remedy);
    file->failed = true;
}

void archive_file_fail_with(struct archive_file *file, int error) {
    archive_file_fail(file, strerror(error),
                      error == EFBIG                       ? "raise the limit on a file's size (ulimit -f), or log less"
                      : error == ENOSPC || error == EDQUOT ? "the disk is full, so free some space or choose another"
                      : error == ENOENT                    ? "make its folder first"
                      : error == ENOMEM                    ? "free some memory"
                                                           : "choose another path");
}

/* Returns the file's descriptor, or -1 if the file has failed. */
static int descriptor(struct archive_file *file) {
    const int fd = file->failed ? -1 : own_file_fd(&file->file);
    if (fd < 0 && (errno == ESTALE || errno == ENOENT))
        archive_file_fail(file, "the program closed its descriptor, and it is no longer at that path",
                          "leave it in place until the program ends");
    else if (fd < 0)
        archive_file_fail_with(file, errno);
    return fd;
}

bool archive_file_may_reach(uint64_t bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

static void append(struct archive_file *file, const char *bytes, size_t size) {
    if (!archive_file_may_reach(file->bytes + size))
        archive_file_fail_with(file, EFBIG);
    if (!file->failed)
        rotation_make_room(file, size);
    int fd;
    for (size_t done = 0; done < size && (fd = descriptor(file)) >= 0;) {
        const ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)(file->bytes + done));
        /* EBADF means that the program has just closed the descriptor, and the next turn opens the file again. */
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || (errno != EINTR && errno != EBADF))
            archive_file_fail_with(file, written == 0 ? EIO : errno);
    }
    file->bytes += size;
}

void archive_file_add_header(struct archive_file *file) {
    struct archive_header header = {.format = ARCHIVE_FORMAT};
    memcpy(header.magic, ARCHIVE_MAGIC, sizeof header.magic);
    append(file, (const char *)&header, sizeof header);
}

static void set_name(struct archive_file *file, const char *path) {
    file->name = strdup(path);
    if (file->name == NULL)
        archive_file_fail_with(file, ENOMEM);
}

/* The writer of a live archive may have gone on since `status` was read, and left the file with one name. */
static bool is_linked_by_rotation(const struct archive_file *file, int fd, struct stat *status) {
    return (status->st_nlink == 2 && file->name != NULL && rotation_has_linked(file->name, fd)) ||
           (fstat(fd, status) == 0 && status->st_nlink <= 1);
}

/* Fails unless `fd`, which open has just returned, is a file of this user's that has no name but its own and a part's.
 */
static void check_target(struct archive_file *file, int fd, struct stat *status) {
    const int error = fd < 0 || fstat(fd, status) != 0 ? errno : 0;
    if (error != 0 && error != ELOOP)
        archive_file_fail_with(file, error);
    else if (error == ELOOP || (status->st_nlink > 1 && !is_linked_by_rotation(file, fd, status)))
        archive_file_fail(file, "it is a link", "remove it, or choose another path");
    else if (!S_ISREG(status->st_mode))
        archive_file_fail(file, "it is not a regular file", "choose another path");
    else if (status->st_uid != geteuid())
        archive_file_fail(file, "another user owns it", "choose another path");
}

static void fail_as_live(struct archive_file *file) {
    archive_file_fail(file, "a live process is writing it",
                      "choose another path, or put %p in DEVLOG_FILE for the pid");
}

static bool must_keep(int fd, archive_keep_function keep, void *user) {
    struct ring_identity old;
    return keep(archive_read_identity(fd, &old) ? &old : NULL, user);
}

/* Nothing in the file is touched until it is known to be this user's, and idle. */
bool archive_file_claim(struct archive_file *file, const char *path, archive_keep_function keep, void *user) {
    struct stat status = {0};
    set_name(file, path);
    int fd = open(path, OPEN_FLAGS | O_CREAT, 0600);
    check_target(file, fd, &status);
    if (!own_file_adopt(&file->file, fd, path))
        archive_file_fail_with(file, errno);
    if (file->failed)
        return false;
    /* Any other error means that the file system has no locks, and the archive is written without one. */
    const int error = own_file_lock(&file->file);
    /* A file that no longer has this name was unlocked by a writer that has gone on to its next part. */
    const bool was_rotated = lstat(path, &status) == 0 && status.st_ino != file->file.inode;
    if (error == EAGAIN || error == EACCES || was_rotated) {
        fail_as_live(file);
        return true;
    }
    /* The size is read again under the lock, since another process may have come and gone meanwhile. */
    fd = descriptor(file);
    if (keep != NULL && fstat(fd, &status) == 0 && status.st_size > 0 && must_keep(fd, keep, user)) {
        archive_file_fail(file, "it holds another log", "choose another path");
        return true;
    }
    rotation_remove_parts(path);
    if (fchmod(fd, 0600) != 0 || ftruncate(fd, 0) != 0)
        archive_file_fail_with(file, errno);
    archive_file_add_header(file);
    return false;
}

/* A draft replaces only what archive_file_claim would have. */
static void check_replaceable(struct archive_file *file) {
    struct stat status = {0};
    const int fd = file->failed ? -1 : open(file->name, OPEN_FLAGS);
    if (file->failed || (fd < 0 && errno == ENOENT))
        return;
    check_target(file, fd, &status);
    if (fd < 0)
        return;
    if (ring_file_alive(fd))
        fail_as_live(file);
    close(fd);
}

/* The length of a path's folder, with its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? (int)(slash + 1 - path) : 0;
}

void archive_file_draft(struct archive_file *file, const char *path) {
    set_name(file, path);
    check_replaceable(file);
    if (file->failed)
        return;
    char draft[PATH_MAX + 32];
    (void)snprintf(draft, sizeof draft, "%.*sdevlog-draft-XXXXXX", folder_length(path), path);
    file->is_draft = own_file_adopt(&file->file, mkostemp(draft, O_CLOEXEC), draft);
    if (!file->is_draft)
        archive_file_fail_with(file, errno);
    archive_file_add_header(file);
}

uint64_t archive_file_resume(struct archive_file *file) {
    if (file->end_offset != 0) {
        if (ftruncate(descriptor(file), (off_t)file->end_offset) != 0)
            archive_file_fail_with(file, errno);
        file->bytes = file->end_offset;
        file->end_offset = 0;
        --file->chunk_count;
    }
    return file->chunk_count;
}

void archive_file_add_packed(struct archive_file *file, const struct packer *packer) {
    append(file, packer->chunk.bytes, packer->chunk.size);
    ++file->chunk_count;
}

void archive_file_add(struct archive_file *file, uint32_t kind, struct buffer *payload) {
    if (!file->failed && !packer_pack(&file->packer, kind, archive_file_resume(file), payload))
        archive_file_fail_with(file, ENOMEM);
    if (!file->failed) {
        file->end_offset = kind == ARCHIVE_CHUNK_END ? file->bytes : 0;
        archive_file_add_packed(file, &file->packer);
    }
    payload->size = 0;
}

/* EINVAL means that the file system has no way to sync, which is no reason to give up the archive. */
static void sync_descriptor(struct archive_file *file, int fd) {
    if (fd >= 0 && fsync(fd) != 0 && errno != EINVAL)
        archive_file_fail_with(file, errno);
}

/* A folder that the user may write but not read can't be opened, and so can't be synced. */
static void sync_folder(struct archive_file *file) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s", folder_length(file->file.path), file->file.path);
    struct own_file opened;
    if (own_file_adopt(&opened, open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder))
        sync_descriptor(file, own_file_fd(&opened));
    own_file_close(&opened);
    file->folder_is_synced = true;
}

void archive_file_sync(struct archive_file *file) {
    /* After a failure, what was written before it is still worth syncing. */
    if (!own_file_is_open(&file->file) || file->chunk_count == 0 || (file->is_draft && file->failed))
        return;
    sync_descriptor(file, own_file_fd(&file->file));
    rotation_sync(&file->rotation);
    if (!file->folder_is_synced && !file->is_draft)
        sync_folder(file);
}

static void publish_draft(struct archive_file *file) {
    check_replaceable(file);
    if (!file->failed && rename(file->file.path, file->name) != 0)
        archive_file_fail_with(file, errno);
    if (file->failed)
        unlink(file->file.path);
    else
        sync_folder(file);
}

void archive_file_close(struct archive_file *file) {
    if (file->is_draft)
        publish_draft(file);
    const int error = own_file_close(&file->file);
    if (error != 0)
        archive_file_fail_with(file, error);
    packer_free(&file->packer);
    free(file->rotation.stem);
    free(file->name);
    file->rotation.stem = file->name = NULL;
}
