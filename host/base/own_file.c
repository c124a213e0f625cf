/* Keeps a file usable although the program may close its descriptor. */
#include "base/own_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_DESCRIPTOR_LIMIT 1024U
#define MOST_LOCK_MAPPINGS 8U /* A process needs two: one for its host ring, and one for its archive. */

static _Atomic(void *) lock_mappings[MOST_LOCK_MAPPINGS];
static atomic_bool mappings_dropped; /* From then on no slot is filled again, so a stale pointer to one is harmless. */

static bool refers_to(int fd, const struct own_file *file) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

/* Checking a descriptor and using it are two steps, and another thread may close it in between. The kernel gives out
 * the lowest free number, so the use of a high one then fails, where a low one would reach the program's next file. */
static int move_high(int fd, const struct own_file *file) {
    struct rlimit limit = {.rlim_cur = USUAL_DESCRIPTOR_LIMIT};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t top = limit.rlim_cur < USUAL_DESCRIPTOR_LIMIT ? limit.rlim_cur : USUAL_DESCRIPTOR_LIMIT;
    const int high = fcntl(fd, F_DUPFD_CLOEXEC, (int)(top / 4 * 3));
    if (high < 0)
        return fd;
    if (refers_to(fd, file))
        close(fd);
    return high;
}

static char *absolute_copy(const char *path) {
    if (path[0] == '/')
        return strdup(path);
    char *folder = getcwd(NULL, 0);
    char *whole = NULL;
    if (folder != NULL && asprintf(&whole, "%s/%s", folder, path) < 0)
        whole = NULL;
    free(folder);
    return whole;
}

bool own_file_adopt(struct own_file *file, int fd, const char *path) {
    *file = (struct own_file){0};
    struct stat status;
    if (fd < 0)
        return false;
    if (fstat(fd, &status) != 0 || (file->path = absolute_copy(path)) == NULL) {
        const int error = errno;
        close(fd);
        errno = error;
        return false;
    }
    file->flags = fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->fd = move_high(fd, file);
    return true;
}

static int set_lock(int fd) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 ? 0 : errno;
}

static int open_again(struct own_file *file) {
    /* The path is checked first, because merely opening somebody else's FIFO or device has effects. */
    struct stat status;
    if (stat(file->path, &status) != 0)
        return -1;
    if (status.st_dev == file->device && status.st_ino == file->inode) {
        const int fd = open(file->path, file->flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd < 0)
            return -1;
        file->fd = move_high(fd, file);
    }
    if (!refers_to(file->fd, file)) {
        errno = ESTALE;
        return -1;
    }
    /* This fails where the mapping has kept the lock. On overlayfs a mapping keeps none. */
    if (file->locked)
        set_lock(file->fd);
    return file->fd;
}

int own_file_fd(struct own_file *file) {
    if (!own_file_is_open(file)) {
        errno = EBADF;
        return -1;
    }
    return refers_to(file->fd, file) ? file->fd : open_again(file);
}

static void unmap(_Atomic(void *) *slot) {
    void *mapping = slot != NULL ? atomic_exchange(slot, NULL) : NULL;
    if (mapping != NULL)
        munmap(mapping, 1);
}

/* A lock belongs to the open file description, which lives for as long as a descriptor or a mapping has it. */
static void map_for_lock(struct own_file *file) {
    void *mapping = mappings_dropped ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file->fd, 0);
    if (mapping == MAP_FAILED)
        return;
    for (size_t i = 0; i < MOST_LOCK_MAPPINGS && file->lock_mapping == NULL; ++i) {
        void *none = NULL;
        if (atomic_compare_exchange_strong(&lock_mappings[i], &none, mapping))
            file->lock_mapping = &lock_mappings[i];
    }
    if (file->lock_mapping == NULL)
        munmap(mapping, 1);
    else if (mappings_dropped)
        unmap(file->lock_mapping);
}

void own_file_drop_lock_mappings(void) {
    mappings_dropped = true;
    for (size_t i = 0; i < MOST_LOCK_MAPPINGS; ++i)
        unmap(&lock_mappings[i]);
}

void own_file_keep_lock(struct own_file *file) {
    if (file->locked && (file->lock_mapping == NULL || mappings_dropped) && own_file_fd(file) >= 0)
        set_lock(file->fd);
}

int own_file_lock(struct own_file *file) {
    const int fd = own_file_fd(file);
    const int error = fd >= 0 ? set_lock(fd) : errno;
    if (error != 0)
        return error;
    file->locked = true;
    map_for_lock(file);
    return 0;
}

int own_file_close(struct own_file *file) {
    unmap(file->lock_mapping);
    const bool failed = own_file_is_open(file) && refers_to(file->fd, file) && close(file->fd) != 0 && errno != EINTR;
    const int error = failed ? errno : 0;
    free(file->path);
    *file = (struct own_file){0};
    return error;
}
