/* This process's folder of rings, and who the process is. */
#include "runtime/home.h"

#include "base/clock.h"
#include "base/environment.h"
#include "ring/folder.h"
#include "ring/process.h"
#include "ring/sign.h"
#include "runtime/flavour.h"
#include "runtime/say.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct home {
    struct ring_identity identity; /* What all its rings have in common. */
    int parent_fd;
    int fd; /* -1 if there is none, and its rings are in plain memory. */
    char name[48];
    char path[PATH_MAX + 49];
    bool warned;    /* That a ring is in plain memory. */
    bool run_reads; /* A `devlog run` started it, and looks in this folder. */
} home = {.parent_fd = -1, .fd = -1};

const struct ring_identity *home_identity(void) {
    return &home.identity;
}

const char *home_path(void) {
    return home.fd >= 0 ? home.path : "";
}

bool home_is_under_run(void) {
    return home.run_reads && home.fd >= 0 && !home.warned;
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
    if (!home.warned)
        say("%s%s. Logging goes on in plain memory, which a kill loses and other shells can't read", why, remedy);
    home.warned = true;
}

/* The program's own options or variables may have chosen another. */
static bool is_runs_folder(const char *folder) {
    const char *runs = getenv(RUN_FOLDER_VARIABLE);
    char own[PATH_MAX];
    return runs == NULL || (realpath(folder, own) != NULL && strcmp(own, runs) == 0);
}

void home_open(const struct settings *settings) {
    home = (struct home){.identity = {.process_start_ns = clock_wall_ns(), .pid = getpid(), .rank = settings->rank},
                         .fd = -1};
    struct ring_identity *identity = &home.identity;
    gethostname(identity->host, sizeof identity->host - 1);
    read_command(identity->command, sizeof identity->command);
    copy_variable(JOB_VARIABLE, identity->job, sizeof identity->job);
    copy_variable(RUN_VARIABLE, identity->run, sizeof identity->run);
    (void)snprintf(home.name, sizeof home.name, "%" PRId32 "-%" PRId64, identity->pid, identity->process_start_ns);
    (void)snprintf(home.path, sizeof home.path, "%s/%s", settings->dir, home.name);

    struct problem problem;
    home.parent_fd = folder_open(settings->dir, true, &problem);
    if (home.parent_fd >= 0) {
        folder_prune(home.parent_fd);
        if (mkdirat(home.parent_fd, home.name, 0700) == 0)
            home.fd = openat(home.parent_fd, home.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        problem_set(&problem, "can't make %s: %s; free some room there, or set DEVLOG_DIR", home.path, strerror(errno));
    }
    home.run_reads = flavour_preloaded && identity->run[0] != '\0' && is_runs_folder(settings->dir);
    if (home.fd < 0)
        warn_of_plain_memory(problem.text, "");
}

static void choose_name(int32_t device, char *name, size_t size) {
    (void)snprintf(name, size, device < 0 ? PROCESS_HOST_RING : "gpu%" PRId32 ".ring", device);
    for (unsigned n = 2; device >= 0 && home.fd >= 0 && faccessat(home.fd, name, F_OK, 0) == 0; ++n)
        (void)snprintf(name, size, "gpu%" PRId32 "-%u.ring", device, n);
}

bool home_add_ring(struct store_plan *plan, struct store *store,
                   bool (*adopt)(const struct store *store, void *context, struct problem *problem), void *context,
                   struct problem *problem) {
    char name[sizeof store->name];
    choose_name(plan->identity.device, name, sizeof name);
    plan->identity.ring_start_ns = clock_wall_ns();

    struct problem in_folder = {""};
    for (int fd = home.fd;; fd = -1) {
        if (store_create(store, plan, fd, name, problem)) {
            if (adopt == NULL || adopt(store, context, problem))
                break;
            store_discard(store, fd);
        }
        if (fd < 0)
            return false;
        problem_set(&in_folder, "in %s, %s", home.path, problem->text);
    }
    store_publish(store, home.fd);
    if (store->fd < 0 && home.fd >= 0) {
        warn_of_plain_memory(in_folder.text,
                             "; set DEVLOG_DIR to a tmpfs with room, lower DEVLOG_RING_SIZE, or run `devlog clean`");
        /* Readers know a process by its host ring, so without that the folder is of no use. */
        if (plan->identity.device < 0)
            home_close(true);
    }
    return true;
}

void home_reclaim_ring(struct store *store) {
    store_reclaim(store, home.fd);
}

void home_close(bool remove) {
    if (home.fd >= 0 && remove) {
        sign_await_readers(home.parent_fd, home.identity.job, home.identity.process_start_ns);
        folder_remove(home.parent_fd, home.name);
    }
    if (home.fd >= 0)
        close(home.fd);
    if (home.parent_fd >= 0)
        close(home.parent_fd);
    home.fd = home.parent_fd = -1;
}
