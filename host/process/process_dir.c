/* This process's folder of rings, and who the process is. */
#include "process/process_dir.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/notice.h"
#include "base/own_file.h"
#include "process/lineage.h"
#include "process/presence.h"
#include "process/process.h"
#include "process/ring_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct dir {
    struct ring_identity identity;
    struct own_file parent; /* The user's ring folder. */
    struct own_file folder; /* This process's folder in it. While it is closed, rings go in plain memory. */
    char name[48];
    char path[PATH_MAX + 49];
    bool warned;    /* The user has been told that a ring is in plain memory. */
    bool run_reads; /* A `devlog run` started this process, and looks in this ring folder. */
} dir;

const struct ring_identity *process_dir_identity(void) {
    return &dir.identity;
}

const char *process_dir_path(void) {
    return own_file_is_open(&dir.folder) ? dir.path : "";
}

bool process_dir_is_under_run(void) {
    return dir.run_reads && own_file_is_open(&dir.folder) && !dir.warned;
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

/* Whether `devlog run` reads this ring folder. The program's own options or variables may have chosen another. */
static bool is_runs_folder(const char *folder) {
    const char *runs = getenv(RUN_FOLDER_VARIABLE);
    char own[PATH_MAX];
    return runs == NULL || (realpath(folder, own) != NULL && strcmp(own, runs) == 0);
}

/* Stores `replaced` in a host ring that this process left open when it called exec. Only the preloaded library sees the
 * exec itself. */
static void mark_if_replaced(int parent_fd, const char *name) {
    char path[NAME_MAX + sizeof "/" PROCESS_HOST_RING];
    (void)snprintf(path, sizeof path, "%s/" PROCESS_HOST_RING, name);
    const int fd = openat(parent_fd, path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    struct ring_header header;
    const uint32_t replaced = true;
    if (pread(fd, &header, sizeof header, 0) == sizeof header &&
        header.identity.incarnation == dir.identity.incarnation && header.state.detached == 0 && !ring_file_alive(fd) &&
        pwrite(fd, &replaced, sizeof replaced, offsetof(struct ring_header, state.replaced)) != sizeof replaced)
        notice("can't add to %s, so it may be shown as killed: %s", path, strerror(errno));
    close(fd);
}

static int has_own_pid(const struct dirent *item) {
    return strncmp(item->d_name, dir.name, strcspn(dir.name, "-") + 1) == 0;
}

static void mark_earlier_programs(int parent_fd) {
    /* A write past the limit on a file's size would raise SIGXFSZ. */
    struct rlimit limit;
    if (dir.identity.incarnation == 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        limit.rlim_cur < sizeof(struct ring_header))
        return;
    struct dirent **items = NULL;
    const int count = scandirat(parent_fd, ".", &items, has_own_pid, NULL);
    for (int i = 0; i < count; ++i) {
        mark_if_replaced(parent_fd, items[i]->d_name);
        free(items[i]);
    }
    free((void *)items);
}

static void identify(const struct settings *settings) {
    static uint64_t lineage; /* A forked child keeps its parent's, which it may be unable to find again. */
    struct ring_identity *identity = &dir.identity;
    *identity = (struct ring_identity){.process_start_ns = clock_wall_ns(),
                                       .pid = getpid(),
                                       .rank = settings->rank,
                                       .incarnation = lineage_own_incarnation()};
    gethostname(identity->host, sizeof identity->host - 1);
    read_command(identity->command, sizeof identity->command);
    copy_variable(JOB_VARIABLE, identity->job, sizeof identity->job);
    copy_variable(RUN_VARIABLE, identity->run, sizeof identity->run);
    /* Only an archive needs the lineage, and the name of a run says more. */
    if (lineage == 0 && settings->file[0] != '\0' && identity->run[0] == '\0')
        lineage = lineage_find_root();
    identity->lineage = lineage;
}

static bool make_folder(const char *parent, struct problem *problem) {
    problem_set(problem, "can't use the ring folder %s; set DEVLOG_DIR to an absolute path", parent);
    if (!own_file_adopt(&dir.parent, ring_dir_open(parent, true, problem), parent))
        return false;
    (void)snprintf(dir.path, sizeof dir.path, "%s/%s", dir.parent.path, dir.name);
    const int parent_fd = own_file_fd(&dir.parent);
    mark_earlier_programs(parent_fd);
    ring_dir_prune(parent_fd);
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    return (mkdirat(parent_fd, dir.name, 0700) == 0 &&
            own_file_adopt(&dir.folder, openat(parent_fd, dir.name, flags), dir.path)) ||
           problem_set(problem, "can't make %s: %s; free some room there, or set DEVLOG_DIR", dir.path,
                       strerror(errno));
}

void process_dir_open(const struct settings *settings, bool preloaded) {
    dir = (struct dir){0};
    identify(settings);
    (void)snprintf(dir.name, sizeof dir.name, "%" PRId32 "-%" PRId64, dir.identity.pid, dir.identity.process_start_ns);
    struct problem problem;
    if (!make_folder(settings->dir, &problem))
        warn_of_plain_memory(problem.text, "");
    dir.run_reads = preloaded && dir.identity.run[0] != '\0' && is_runs_folder(settings->dir);
}

static void choose_name(int folder_fd, int32_t device, char *name, size_t size) {
    (void)snprintf(name, size, device < 0 ? PROCESS_HOST_RING : "gpu%" PRId32 ".ring", device);
    for (unsigned n = 2; device >= 0 && folder_fd >= 0 && faccessat(folder_fd, name, F_OK, 0) == 0; ++n)
        (void)snprintf(name, size, "gpu%" PRId32 "-%u.ring", device, n);
}

bool process_dir_add_ring(struct store_plan *plan, struct store *store,
                          bool (*adopt)(const struct store *store, void *user, struct problem *problem), void *user,
                          struct problem *problem) {
    struct problem in_folder;
    const int folder_fd = own_file_fd(&dir.folder);
    problem_set(&in_folder, "can't open %s again: %s", dir.path, strerror(errno));
    char name[sizeof store->name];
    plan->folder = dir.path;
    choose_name(folder_fd, plan->identity.device, name, sizeof name);
    plan->identity.ring_start_ns = clock_wall_ns();

    for (int fd = folder_fd;; fd = -1) {
        if (store_create(store, plan, fd, name, problem)) {
            if (adopt == NULL || adopt(store, user, problem))
                break;
            store_discard(store, fd >= 0 ? own_file_fd(&dir.folder) : -1);
        }
        if (fd < 0)
            return false;
        problem_set(&in_folder, "in %s, %s", dir.path, problem->text);
    }
    store_publish(store, own_file_fd(&dir.folder));
    if (!store_is_file(store) && own_file_is_open(&dir.folder)) {
        warn_of_plain_memory(in_folder.text,
                             "; set DEVLOG_DIR to a tmpfs with room, lower DEVLOG_RING_SIZE, or run `devlog clean`");
        /* Readers know a process by its host ring, so without that the folder is of no use. */
        if (plan->identity.device < 0)
            process_dir_close(true);
    }
    return true;
}

void process_dir_reclaim_ring(struct store *store) {
    store_reclaim(store, own_file_fd(&dir.folder));
}

void process_dir_close(bool remove) {
    const int parent_fd = remove && own_file_is_open(&dir.folder) ? own_file_fd(&dir.parent) : -1;
    if (parent_fd >= 0) {
        presence_await_readers(parent_fd, dir.identity.job, dir.identity.process_start_ns);
        ring_dir_remove(own_file_fd(&dir.parent), dir.name);
    }
    own_file_close(&dir.folder);
    own_file_close(&dir.parent);
}
