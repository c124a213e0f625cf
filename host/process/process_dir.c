/* This process's folder of rings, and who the process is. */
#include "process/process_dir.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/notice.h"
#include "process/presence.h"
#include "process/process.h"
#include "process/ring_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct dir {
    struct ring_identity identity; /* What all its rings have in common. */
    int parent_fd;
    int fd; /* -1 if there is none, and its rings are in plain memory. */
    char name[48];
    char path[PATH_MAX + 49];
    bool warned;    /* That a ring is in plain memory. */
    bool run_reads; /* A `devlog run` started it, and looks in this folder. */
} dir = {.parent_fd = -1, .fd = -1};

const struct ring_identity *process_dir_identity(void) {
    return &dir.identity;
}

const char *process_dir_path(void) {
    return dir.fd >= 0 ? dir.path : "";
}

bool process_dir_is_under_run(void) {
    return dir.run_reads && dir.fd >= 0 && !dir.warned;
}

static void read_command(char *command, size_t size) {
    const int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    const ssize_t length = read(fd, command, size - 1);
    for (ssize_t i = 0; i < length - 1; ++i) {
        if (command[i] == '\0')
            command[i] = ' ';
    }
    close(fd);
}

static void copy_variable(const char *name, char *to, size_t size) {
    const char *text = getenv(name);
    (void)snprintf(to, size, "%s", text != NULL ? text : "");
}

static void warn_of_plain_memory(const char *why, const char *remedy) {
    if (!dir.warned)
        notice("%s%s. Logging goes on in plain memory, which a kill loses and other shells can't read", why, remedy);
    dir.warned = true;
}

/* The program's own options or variables may have chosen another. */
static bool is_runs_folder(const char *folder) {
    const char *runs = getenv(RUN_FOLDER_VARIABLE);
    char own[PATH_MAX];
    return runs == NULL || (realpath(folder, own) != NULL && strcmp(own, runs) == 0);
}

void process_dir_open(const struct settings *settings, bool preloaded) {
    dir = (struct dir){.identity = {.process_start_ns = clock_wall_ns(), .pid = getpid(), .rank = settings->rank},
                       .fd = -1};
    struct ring_identity *identity = &dir.identity;
    gethostname(identity->host, sizeof identity->host - 1);
    read_command(identity->command, sizeof identity->command);
    copy_variable(JOB_VARIABLE, identity->job, sizeof identity->job);
    copy_variable(RUN_VARIABLE, identity->run, sizeof identity->run);
    (void)snprintf(dir.name, sizeof dir.name, "%" PRId32 "-%" PRId64, identity->pid, identity->process_start_ns);
    (void)snprintf(dir.path, sizeof dir.path, "%s/%s", settings->dir, dir.name);

    struct problem problem;
    dir.parent_fd = ring_dir_open(settings->dir, true, &problem);
    if (dir.parent_fd >= 0) {
        ring_dir_prune(dir.parent_fd);
        if (mkdirat(dir.parent_fd, dir.name, 0700) == 0)
            dir.fd = openat(dir.parent_fd, dir.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        problem_set(&problem, "can't make %s: %s; free some room there, or set DEVLOG_DIR", dir.path, strerror(errno));
    }
    dir.run_reads = preloaded && identity->run[0] != '\0' && is_runs_folder(settings->dir);
    if (dir.fd < 0)
        warn_of_plain_memory(problem.text, "");
}

static void choose_name(int32_t device, char *name, size_t size) {
    (void)snprintf(name, size, device < 0 ? PROCESS_HOST_RING : "gpu%" PRId32 ".ring", device);
    for (unsigned n = 2; device >= 0 && dir.fd >= 0 && faccessat(dir.fd, name, F_OK, 0) == 0; ++n)
        (void)snprintf(name, size, "gpu%" PRId32 "-%u.ring", device, n);
}

bool process_dir_add_ring(struct store_plan *plan, struct store *store,
                          bool (*adopt)(const struct store *store, void *user, struct problem *problem), void *user,
                          struct problem *problem) {
    char name[sizeof store->name];
    choose_name(plan->identity.device, name, sizeof name);
    plan->folder = dir.path;
    plan->identity.ring_start_ns = clock_wall_ns();

    struct problem in_folder = {""};
    for (int fd = dir.fd;; fd = -1) {
        if (store_create(store, plan, fd, name, problem)) {
            if (adopt == NULL || adopt(store, user, problem))
                break;
            store_discard(store, fd);
        }
        if (fd < 0)
            return false;
        problem_set(&in_folder, "in %s, %s", dir.path, problem->text);
    }
    store_publish(store, dir.fd);
    if (!store_is_file(store) && dir.fd >= 0) {
        warn_of_plain_memory(in_folder.text,
                             "; set DEVLOG_DIR to a tmpfs with room, lower DEVLOG_RING_SIZE, or run `devlog clean`");
        /* Readers know a process by its host ring, so without that the folder is of no use. */
        if (plan->identity.device < 0)
            process_dir_close(true);
    }
    return true;
}

void process_dir_reclaim_ring(struct store *store) {
    store_reclaim(store, dir.fd);
}

void process_dir_close(bool remove) {
    if (dir.fd >= 0 && remove) {
        presence_await_readers(dir.parent_fd, dir.identity.job, dir.identity.process_start_ns);
        ring_dir_remove(dir.parent_fd, dir.name);
    }
    if (dir.fd >= 0)
        close(dir.fd);
    if (dir.parent_fd >= 0)
        close(dir.parent_fd);
    dir.fd = dir.parent_fd = -1;
}
