/* Opens the rings in one process's folder, and tells whether the process is alive. */
#include "process/process.h"

#include "ring/failures.h"
#include "ring/journal.h"
#include "ring/marks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_file(const struct process *process, const struct stat *file) {
    for (size_t i = 0; i < process->ring_count; ++i) {
        struct stat known;
        if (fstat(process->rings[i]->fd, &known) == 0 && known.st_ino == file->st_ino)
            return true;
    }
    return false;
}

static int is_ring_name(const struct dirent *item) {
    return fnmatch("*.ring", item->d_name, FNM_PERIOD) == 0;
}

/* Sorts the host's ring first, and the others by device and then age. */
static int ring_order(const struct dirent **a, const struct dirent **b) {
    const int by_host = (strcmp((*b)->d_name, PROCESS_HOST_RING) == 0) - (strcmp((*a)->d_name, PROCESS_HOST_RING) == 0);
    const size_t a_length = strlen((*a)->d_name);
    const size_t b_length = strlen((*b)->d_name);
    return by_host != 0 ? by_host : a_length != b_length ? (a_length > b_length ? 1 : -1) : versionsort(a, b);
}

static void open_ring(struct process *process, const char *name, struct problem *problem) {
    struct stat file;
    if (fstatat(process->folder_fd, name, &file, AT_SYMLINK_NOFOLLOW) != 0 || has_file(process, &file))
        return;
    char path[PATH_MAX + NAME_MAX + 2];
    (void)snprintf(path, sizeof path, "%s/%s", process->path, name);
    const int fd = openat(process->folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return;
    if (fd < 0)
        problem_set(problem, "can't open %s: %s", path,
                    errno == ELOOP ? "it is a link, and rings never are" : strerror(errno));
    struct ring *ring = fd >= 0 ? ring_open(fd, path, problem) : NULL;
    process->damaged |= ring == NULL || !process_add(process, ring);
}

static void open_new_rings(struct process *process, struct problem *problem) {
    struct dirent **items = NULL;
    const int count =
        process->folder_fd >= 0 ? scandirat(process->folder_fd, ".", &items, is_ring_name, ring_order) : 0;
    for (int i = 0; i < count; ++i) {
        open_ring(process, items[i]->d_name, problem);
        free(items[i]);
    }
    free(items);
}

void process_refresh(struct process *process, enum ring_part part) {
    if (process->ring_count > 0 && process->rings[0]->fd >= 0)
        process->alive = ring_file_alive(process->rings[0]->fd);
    struct problem ignored;
    open_new_rings(process, &ignored);
    for (size_t i = 0; i < process->ring_count; ++i) {
        ring_refresh(process->rings[i], part);
        process->damaged |= process->rings[i]->damaged;
    }
}

bool process_open(struct process *process, const char *path, struct problem *problem) {
    process_init(process, path);
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return problem_set(problem, "can't open %s: %s", path, strerror(errno));
    if (S_ISDIR(file.st_mode)) {
        process->folder_fd = fd;
        problem_set(problem, "%s holds no ring; `devlog ls` lists the processes that have some", path);
        open_new_rings(process, problem);
    } else {
        struct ring *ring = ring_open(fd, path, problem);
        if (ring != NULL && !process_add(process, ring))
            problem_set(problem, "there is no memory to read %s", path);
    }
    if (process->ring_count == 0) {
        process_close(process);
        return false;
    }
    /* The process may have written more and died since its tables were read, so they are read again after this check.
     */
    process->alive = ring_file_alive(process->rings[0]->fd);
    process_refresh(process, RING_HEADER);
    return true;
}

bool process_was_ended_by_parent(const struct ring_state *state) {
    const int64_t signal = state->signal != 0 || state->exited == 0 ? state->signal : (int64_t)state->exit_status - 128;
    return state->replaced == 0 && signal > 0 && signal < 32 && (state->parent_signals >> signal & 1U) != 0;
}

static void note_failure(const struct failure *failure, void *busy) {
    (void)failure;
    *(bool *)busy = true;
}

static void note_open_mark(const struct sighting *sighting, void *busy) {
    *(bool *)busy |= sighting->inside;
}

bool process_is_idle(const struct process *process) {
    bool busy = false;
    for (size_t i = 0; i < process->ring_count && !busy; ++i) {
        struct ring *ring = process->rings[i];
        const struct ring_state *state = &ring->header->state;
        busy = state->error != 0 || state->refusal_count != 0 || STATE_LOAD(state->ending) == RING_UNSETTLED ||
               journal_running(ring, NULL, 0) > 0;
        failures_visit(ring, note_failure, &busy);
        marks_visit(ring, note_open_mark, &busy);
    }
    return !busy;
}
