/* Opens, lists and removes from the folder where a user's rings live. */
#include "process/ring_dir.h"

#include "base/clock.h"
#include "process/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define BIRTH_NS (60 * NS_PER_S) /* How long a process may take to make its first ring. */

void ring_dir_choose(const char *option, char path[PATH_MAX]) {
    const char *variable = getenv("DEVLOG_DIR");
    const char *chosen = variable != NULL && *variable != '\0' ? variable : option;
    if (chosen != NULL && *chosen != '\0')
        (void)snprintf(path, PATH_MAX, "%s", chosen);
    else
        (void)snprintf(path, PATH_MAX, "/dev/shm/devlog-%u", (unsigned)geteuid());
    /* With a final slash, O_NOFOLLOW would follow a link. */
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
}

int ring_dir_open(const char *path, bool create, struct problem *problem) {
    static const char remedy[] = "set DEVLOG_DIR to a private folder on a tmpfs";
    if (create && mkdir(path, 0700) != 0 && errno != EEXIST) {
        problem_set(problem, "can't make the ring folder %s: %s; %s", path, strerror(errno), remedy);
        return -1;
    }
    const int fd = open(path, FOLDER_FLAGS);
    const int error = errno;
    struct stat status;
    if (fd < 0) {
        const bool link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
        problem_set(problem, "can't use the ring folder %s: %s; %s", path, link ? "it is a link" : strerror(error),
                    remedy);
        errno = error;
        return -1;
    }
    if (fstat(fd, &status) != 0 || status.st_uid != geteuid())
        problem_set(problem, "the ring folder %s belongs to another user; %s", path, remedy);
    else if ((status.st_mode & S_IWOTH) != 0 && (status.st_mode & S_ISVTX) == 0)
        problem_set(problem, "any user may change the ring folder %s; run chmod o-w on it, or %s", path, remedy);
    else
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

/* Matches a ring, or one that is still being made. Nothing else in a folder is ever counted or removed. */
static int is_ring_name(const struct dirent *item) {
    return fnmatch("*.ring", item->d_name, 0) == 0 || fnmatch("*.ring.new", item->d_name, 0) == 0 ||
           strcmp(item->d_name, PROCESS_TRIGGER) == 0;
}

/* Sums the room that a process's rings take, and removes them if asked. A ring is sparse, so its length says more. */
static uint64_t sweep_rings(int process_fd, bool remove) {
    struct dirent **items = NULL;
    uint64_t bytes = 0;
    const int count = scandirat(process_fd, ".", &items, is_ring_name, NULL);
    for (int i = 0; i < count; ++i) {
        struct stat status;
        if (fstatat(process_fd, items[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
        if (remove)
            unlinkat(process_fd, items[i]->d_name, 0);
        free(items[i]);
    }
    free(items);
    return bytes;
}

static bool parse_name(const char *name, struct ring_dir_item *item) {
    char *end;
    item->pid = (int32_t)strtol(name, &end, 10);
    item->start_ns = *end == '-' ? strtoll(end + 1, NULL, 10) : 0;
    (void)snprintf(item->name, sizeof item->name, "%" PRId32 "-%" PRId64, item->pid, item->start_ns);
    return item->pid > 0 && item->start_ns > 0 && strcmp(item->name, name) == 0;
}

int ring_dir_open_host_ring(int folder_fd, const char *name, int access) {
    const int process_fd = openat(folder_fd, name, FOLDER_FLAGS);
    if (process_fd < 0)
        return -1;
    const int fd = openat(process_fd, PROCESS_HOST_RING, access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(process_fd);
    return fd;
}

bool ring_dir_read_head(int ring_fd, struct ring_identity *identity, struct ring_state *state) {
    const bool whole =
        pread(ring_fd, identity, sizeof *identity, offsetof(struct ring_header, identity)) == sizeof *identity &&
        pread(ring_fd, state, sizeof *state, offsetof(struct ring_header, state)) == sizeof *state;
    identity->job[sizeof identity->job - 1] = identity->run[sizeof identity->run - 1] = '\0';
    return whole;
}

bool ring_dir_store_word(int ring_fd, size_t offset, uint32_t value) {
    return pwrite(ring_fd, &value, sizeof value, (off_t)(offsetof(struct ring_header, state) + offset)) == sizeof value;
}

static bool describe(int folder_fd, const char *name, struct ring_dir_item *item) {
    const int process_fd = parse_name(name, item) ? openat(folder_fd, name, FOLDER_FLAGS) : -1;
    if (process_fd < 0)
        return false;
    struct stat status;
    const bool ours = fstat(process_fd, &status) == 0 && status.st_uid == geteuid();
    item->bytes = sweep_rings(process_fd, false);
    const int ring_fd = openat(process_fd, PROCESS_HOST_RING, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    item->alive = ring_fd >= 0 ? ring_file_alive(ring_fd) : llabs(clock_wall_ns() - item->start_ns) < BIRTH_NS;
    if (ring_fd >= 0)
        close(ring_fd);
    close(process_fd);
    return ours;
}

static int by_age(const void *a, const void *b) {
    const int64_t first = ((const struct ring_dir_item *)a)->start_ns;
    const int64_t second = ((const struct ring_dir_item *)b)->start_ns;
    return (first > second) - (first < second);
}

size_t ring_dir_list(int folder_fd, struct ring_dir_item **items) {
    struct dirent **names = NULL;
    const int name_count = scandirat(folder_fd, ".", &names, NULL, NULL);
    size_t count = 0;
    *items = name_count > 0 ? calloc((size_t)name_count, sizeof **items) : NULL;
    for (int i = 0; i < name_count; ++i) {
        count += *items != NULL && describe(folder_fd, names[i]->d_name, &(*items)[count]);
        free(names[i]);
    }
    free(names);
    if (count > 0)
        qsort(*items, count, sizeof **items, by_age);
    return count;
}

bool ring_dir_remove(int folder_fd, const char *name) {
    const int process_fd = openat(folder_fd, name, FOLDER_FLAGS);
    if (process_fd < 0)
        return false;
    sweep_rings(process_fd, true);
    close(process_fd);
    return unlinkat(folder_fd, name, AT_REMOVEDIR) == 0;
}
