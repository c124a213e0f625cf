/* Keeps the ring folder bounded, by removing the dead processes that are least worth keeping. */
#include "process/presence.h"
#include "process/process.h"
#include "process/ring_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Dead processes may take this much, and no more than a quarter of the file system. */
#define KEEP_PROCESSES 32U
#define KEEP_BYTES (UINT64_C(1) << 30)

/* A running job that has lost evidence has a file with this prefix and its name, with a byte for each process. */
#define DROPPED_PREFIX ".dropped-"
#define JOB_BYTES sizeof((struct ring_identity *)0)->job

/* Processes are removed in this order. */
enum worth {
    WORTH_CLEAN,      /* It has nothing to show. */
    WORTH_REPORTED,   /* A report on it has been printed. */
    WORTH_UNREPORTED, /* Nobody has reported on it. */
    WORTH_AWAITED     /* Nobody has, and its job's `devlog run` is going to. */
};

struct candidate {
    const struct ring_dir_item *item;
    enum worth worth;
    enum worth worth_if_busy; /* Some count as clean only until their rings are opened, and then may have this worth. */
    char job[JOB_BYTES];
};

static struct candidate appraise(int folder_fd, const struct ring_dir_item *item) {
    struct candidate candidate = {.item = item};
    struct ring_identity identity;
    struct ring_state state;
    const int fd = ring_dir_open_host_ring(folder_fd, item->name, O_RDONLY);
    if (fd < 0)
        return candidate;
    if (ring_dir_read_head(fd, &identity, &state) && (state.clean == 0 || state.signal != 0)) {
        memcpy(candidate.job, identity.job, sizeof candidate.job);
        candidate.worth_if_busy = state.reported != 0                                            ? WORTH_REPORTED
                                  : presence_is_shown(folder_fd, PRESENCE_RUNNING, identity.job) ? WORTH_AWAITED
                                                                                                 : WORTH_UNREPORTED;
        /* Neither a child that its parent ended nor a linked program that called exec could say that it was clean. */
        const bool likely_clean =
            process_was_ended_by_parent(&state) || (state.replaced != 0 && identity.run[0] == '\0');
        candidate.worth = likely_clean ? WORTH_CLEAN : candidate.worth_if_busy;
    }
    close(fd);
    return candidate;
}

static bool is_busy(int folder_fd, const struct ring_dir_item *item) {
    char path[sizeof item->name + 32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d/%s", folder_fd, item->name);
    struct process process;
    struct problem ignored;
    if (!process_open(&process, path, &ignored))
        return false;
    const bool busy = !process_is_idle(&process);
    process_close(&process);
    return busy;
}

/* Chooses among candidates, which are in order of age, or returns NULL if all must stay.
 *
 * The newest evidence stays whatever its size, as somebody is about to look at it. Of equals the oldest goes, except in
 * a running job, whose first failures are the likeliest to be the cause of the rest. */
static struct candidate *choose_victim(struct candidate *candidates, size_t count) {
    struct candidate *victim = NULL;
    bool spared = false;
    for (size_t i = count; i-- > 0;) {
        struct candidate *each = &candidates[i];
        if (each->worth != WORTH_CLEAN && !spared)
            spared = true;
        else if (victim == NULL || each->worth < victim->worth ||
                 (each->worth == victim->worth && each->worth != WORTH_AWAITED))
            victim = each;
    }
    return victim;
}

struct dropped_name {
    char text[sizeof DROPPED_PREFIX + JOB_BYTES];
};

/* A job's name is stored data, so one that could lead out of the folder gives an empty name, which opens nothing. */
static struct dropped_name dropped_name(const char *job) {
    struct dropped_name name = {""};
    if (strchr(job, '/') == NULL)
        (void)snprintf(name.text, sizeof name.text, DROPPED_PREFIX "%s", job);
    return name;
}

/* Appending is atomic, so processes that prune at the same time need no lock. */
static void count_dropped(int folder_fd, const char *job) {
    const int fd = openat(folder_fd, dropped_name(job).text,
                          O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    (void)!write(fd, "\n", 1);
    close(fd);
}

uint64_t ring_dir_take_dropped(int folder_fd, const char *job) {
    const struct dropped_name name = dropped_name(job);
    struct stat status;
    if (fstatat(folder_fd, name.text, &status, AT_SYMLINK_NOFOLLOW) != 0 || unlinkat(folder_fd, name.text, 0) != 0)
        return 0;
    return status.st_size > 0 ? (uint64_t)status.st_size : 1;
}

static int is_dropped_name(const struct dirent *item) {
    return strncmp(item->d_name, DROPPED_PREFIX, strlen(DROPPED_PREFIX)) == 0;
}

/* A `devlog run` that was killed never took its count. */
static void remove_orphaned_counts(int folder_fd) {
    struct dirent **items = NULL;
    const int count = scandirat(folder_fd, ".", &items, is_dropped_name, NULL);
    for (int i = 0; i < count; ++i) {
        if (!presence_is_shown(folder_fd, PRESENCE_RUNNING, items[i]->d_name + strlen(DROPPED_PREFIX)))
            unlinkat(folder_fd, items[i]->d_name, 0);
        free(items[i]);
    }
    free((void *)items);
}

static uint64_t byte_cap(int folder_fd) {
    struct statvfs system;
    const uint64_t quarter = fstatvfs(folder_fd, &system) == 0 ? system.f_blocks * system.f_frsize / 4 : 0;
    return quarter != 0 && quarter < KEEP_BYTES ? quarter : KEEP_BYTES;
}

void ring_dir_prune(int folder_fd) {
    struct ring_dir_item *items;
    const size_t listed = ring_dir_list(folder_fd, &items);
    struct candidate *dead = calloc(listed + 1, sizeof *dead);
    size_t count = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < listed && dead != NULL; ++i)
        if (!items[i].alive) {
            dead[count++] = appraise(folder_fd, &items[i]);
            bytes += items[i].bytes;
        }

    const uint64_t cap = byte_cap(folder_fd);
    for (struct candidate *victim;
         (count > KEEP_PROCESSES || bytes > cap) && (victim = choose_victim(dead, count)) != NULL;) {
        if (victim->worth != victim->worth_if_busy && is_busy(folder_fd, victim->item)) {
            victim->worth = victim->worth_if_busy;
            continue;
        }
        if (ring_dir_remove(folder_fd, victim->item->name) && victim->worth == WORTH_AWAITED)
            count_dropped(folder_fd, victim->job);
        bytes -= victim->item->bytes;
        memmove(victim, victim + 1, (size_t)(dead + --count - victim) * sizeof *victim);
    }
    free(dead);
    free(items);
    remove_orphaned_counts(folder_fd);
}
