/* The processes that a command was asked to read. */
#include "cli/selection.h"

#include "base/clock.h"
#include "cli/command.h"
#include "cli/say.h"
#include "process/presence.h"
#include "render/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LIST_PERIOD_NS (20 * NS_PER_MS)
#define WAIT_PERIOD_MS 100
#define FIRST_RING_PERIOD_NS (100 * NS_PER_US)
#define FIRST_RING_TIMEOUT_NS NS_PER_S
#define MISSED_ONE "a process ended before it could be followed; DEVLOG_FILE keeps the log of so short a run"

struct process_name process_name(const struct ring_identity *identity) {
    struct process_name name;
    const int bytes = snprintf(name.text, sizeof name.text, "pid %d", identity->pid);
    if (identity->rank >= 0)
        (void)snprintf(name.text + bytes, sizeof name.text - (size_t)bytes, ", rank %d", identity->rank);
    return name;
}

/* Opens the ring folder only once it is needed, so that a bad ring folder doesn't stand in the way of reading a file.
 */
static bool need_process_list(struct selection *selection, enum selection_mode mode, struct problem *problem) {
    if (selection->list.fd >= 0)
        return true;
    return process_list_open(&selection->list, mode == SELECT_FOLLOW, problem);
}

/* Opens a listed process. A new process makes its folder shortly before its first ring, so this waits for that ring. */
static struct source *open_item(const struct process_list *list, const struct ring_dir_item *item,
                                struct problem *problem) {
    const int64_t deadline_ns = clock_steady_ns() + FIRST_RING_TIMEOUT_NS;
    for (;;) {
        struct source *source = process_list_open_source(list, item, problem);
        if (source != NULL || !item->alive || clock_steady_ns() > deadline_ns ||
            faccessat(list->fd, item->name, F_OK, 0) != 0)
            return source;
        clock_sleep_ns(FIRST_RING_PERIOD_NS);
    }
}

static bool add_item(struct selection *selection, const struct ring_dir_item *item, bool with_job,
                     struct problem *problem) {
    struct source *source = open_item(&selection->list, item, problem);
    if (source == NULL)
        return false;
    const struct ring_identity identity = *source_identity(source);
    if (with_job) {
        selection->chosen = identity;
        process_list_add_job(&selection->list, identity.job, &selection->merge);
    }
    return merge_add(&selection->merge, source, problem);
}

/* Which process to look for in the ring folder. */
struct wish {
    int32_t pid;       /* The process's pid, or that of its `devlog run`, or 0 for any. */
    bool only_running; /* It must be running, or have begun after `after_ns`, however briefly it lived. */
    int64_t after_ns;
};

static bool is_wished(const struct process_list *list, const struct ring_dir_item *item, const struct wish *wish) {
    if (wish->pid != 0 ? item->pid == wish->pid : !wish->only_running || item->alive || item->start_ns > wish->after_ns)
        return true;
    struct ring_identity identity;
    if (!process_list_identify(list, item, &identity))
        return false;
    return wish->pid != 0 ? strtol(identity.run, NULL, 10) == wish->pid
                          : presence_is_shown(list->fd, PRESENCE_RUNNING, identity.job);
}

static const struct ring_dir_item *find_newest(const struct process_list *list, const struct wish *wish) {
    for (size_t i = list->count; i-- > 0;)
        if (is_wished(list, &list->items[i], wish))
            return &list->items[i];
    return NULL;
}

static bool pid_exists(int32_t pid) {
    return kill(pid, 0) == 0 || errno == EPERM;
}

/* Blocks until the wished process has rings. Returns NULL if its pid ends first, or the output's reader leaves. */
static const struct ring_dir_item *wait_for(struct process_list *list, const struct wish *wish, const char *message) {
    const int events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(events, list->path, IN_CREATE | IN_MOVED_TO);
    say("%s", message);
    const struct ring_dir_item *item = NULL;
    for (bool hope = true; hope; hope = hope && output_wait(events, WAIT_PERIOD_MS)) {
        char news[sizeof(struct inotify_event) + NAME_MAX + 1];
        const bool one_came = read(events, news, sizeof news) > 0;
        hope = wish->pid == 0 || pid_exists(wish->pid);
        process_list_refresh(list);
        item = find_newest(list, wish);
        if (item != NULL)
            break;
        if (one_came && wish->pid == 0)
            say(MISSED_ONE);
    }
    if (events >= 0)
        close(events);
    return item;
}

static void say_chosen(const struct selection *selection) {
    const struct ring_identity *identity = &selection->chosen;
    struct buffer age = {0};
    const uint64_t age_ns = (uint64_t)clock_wall_ns() - (uint64_t)identity->process_start_ns;
    text_add_duration(&age, age_ns <= INT64_MAX ? (int64_t)age_ns : 0);
    if (selection->merge.count > 1)
        say("reading the %zu processes of the newest job (%s), started %s ago", selection->merge.count,
            identity->command, buffer_text(&age));
    else
        say("reading %s (%s), started %s ago", process_name(identity).text, identity->command, buffer_text(&age));
    buffer_free(&age);
}

static bool add_newest(struct selection *selection, enum selection_mode mode, struct problem *problem) {
    struct process_list *list = &selection->list;
    const struct wish wish = {.only_running = mode == SELECT_FOLLOW, .after_ns = clock_wall_ns()};
    if (!need_process_list(selection, mode, problem))
        return false;
    const struct ring_dir_item *item = find_newest(list, &wish);
    if (item == NULL && mode != SELECT_FOLLOW)
        return problem_set(problem,
                           "there is no process in %s. A clean exit leaves none: set DEVLOG_FILE to keep its log, and "
                           "name that file here",
                           list->path);
    if (item == NULL) {
        presence_show(list->fd, PRESENCE_READING, "", true);
        struct problem message;
        problem_set(&message, "waiting for a process to start logging in %s%s", list->path,
                    list->count > 0 ? "; `devlog report` reads the last one that ended" : "");
        item = wait_for(list, &wish, message.text);
    }
    while (item != NULL && !add_item(selection, item, true, problem)) {
        if (mode != SELECT_FOLLOW || faccessat(list->fd, item->name, F_OK, 0) == 0)
            return false;
        item = wait_for(list, &wish, MISSED_ONE);
    }
    if (item != NULL)
        say_chosen(selection);
    return true;
}

/* A process whose archive's name was taken adds a number to it. A rotating archive's older parts are read with it. */
static int is_named_as_archive(const struct dirent *file) {
    return fnmatch("*.dlog", file->d_name, FNM_PERIOD) == 0 ||
           fnmatch("*.dlog.+([0-9])", file->d_name, FNM_PERIOD | FNM_EXTMATCH) == 0;
}

/* Adds the archives in a folder, and stores how many there are. */
static bool add_archives(struct selection *selection, const char *folder, int *count, struct problem *problem) {
    struct dirent **files = NULL;
    struct buffer path = {0};
    bool fine = true;
    *count = scandir(folder, &files, is_named_as_archive, versionsort);
    for (int i = 0; i < *count; i++) {
        path.size = 0;
        buffer_printf(&path, "%s/%s", folder, files[i]->d_name);
        struct source *source = fine ? source_open(buffer_text(&path), problem) : NULL;
        fine = source != NULL && merge_add(&selection->merge, source, problem);
        free(files[i]);
    }
    free((void *)files);
    buffer_free(&path);
    return fine;
}

/* A folder that holds processes' folders, such as a copy of the ring folder, stands for them all. So does one that
 * holds archives. */
static bool add_path(struct selection *selection, const char *path, struct problem *problem) {
    struct process_list folder = {.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    (void)snprintf(folder.path, sizeof folder.path, "%s", path);
    process_list_refresh(&folder);
    int archives = 0;
    bool fine = folder.count > 0 || faccessat(folder.fd, PROCESS_HOST_RING, F_OK, 0) == 0 ||
                add_archives(selection, path, &archives, problem);
    for (size_t i = 0; fine && archives <= 0 && i < (folder.count > 0 ? folder.count : 1); i++) {
        struct source *source =
            folder.count > 0 ? open_item(&folder, &folder.items[i], problem) : source_open(path, problem);
        fine = source != NULL && merge_add(&selection->merge, source, problem);
    }
    process_list_close(&folder);
    return fine;
}

static bool add_named(struct selection *selection, const char *name, enum selection_mode mode,
                      struct problem *problem) {
    const long number = name[strspn(name, "0123456789")] == '\0' ? strtol(name, NULL, 10) : 0;
    if (number <= 0 || number > INT32_MAX)
        return add_path(selection, name, problem);
    if (!need_process_list(selection, mode, problem))
        return false;
    const struct wish wish = {.pid = (int32_t)number};
    const struct ring_dir_item *item = find_newest(&selection->list, &wish);
    if (item == NULL && access(name, F_OK) == 0)
        return add_path(selection, name, problem);
    if (item == NULL && mode == SELECT_FOLLOW && pid_exists(wish.pid)) {
        struct problem message;
        problem_set(&message, "waiting for pid %s to start logging in %s", name, selection->list.path);
        item = wait_for(&selection->list, &wish, message.text);
    }
    if (item == NULL)
        return problem_set(problem, "pid %s has no rings in %s; `devlog ls` lists the processes that have", name,
                           selection->list.path);
    return add_item(selection, item, item->pid != wish.pid, problem);
}

bool selection_open(struct selection *selection, char *const *names, size_t count, enum selection_mode mode) {
    *selection = (struct selection){.list.fd = -1};
    struct problem problem;
    bool fine = count > 0 || add_newest(selection, mode, &problem);
    for (size_t i = 0; fine && i < count; i++)
        fine = add_named(selection, names[i], mode, &problem);
    if (!fine) {
        say_problem(&problem);
        return false;
    }
    const bool may_complete = mode == SELECT_STORED && need_process_list(selection, mode, &problem);
    for (size_t i = 0; i < selection->merge.count; i++) {
        if (may_complete)
            source_complete(selection->merge.sources[i], selection->list.path);
        if (mode == SELECT_FOLLOW)
            source_follow(selection->merge.sources[i]);
    }
    if (mode == SELECT_FOLLOW) {
        presence_show(selection->list.fd, PRESENCE_READING, selection->chosen.job, true);
        presence_show(selection->list.fd, PRESENCE_READING, "", false);
    }
    return true;
}

void selection_close(struct selection *selection) {
    merge_close(&selection->merge);
    process_list_close(&selection->list);
}

static void follow_newcomers(struct selection *selection) {
    if (selection->chosen.job[0] == '\0')
        return;
    size_t known = selection->merge.count;
    selection->listed_ns = clock_steady_ns();
    process_list_refresh(&selection->list);
    process_list_add_job(&selection->list, selection->chosen.job, &selection->merge);
    while (known < selection->merge.count)
        source_follow(selection->merge.sources[known++]);
}

void selection_refresh(struct selection *selection, enum ring_part part) {
    if (clock_steady_ns() - selection->listed_ns >= LIST_PERIOD_NS)
        follow_newcomers(selection);
    merge_refresh(&selection->merge, part);
}

bool selection_ended(struct selection *selection) {
    if (!merge_ended(&selection->merge) ||
        presence_is_shown(selection->list.fd, PRESENCE_RUNNING, selection->chosen.job))
        return false;
    follow_newcomers(selection);
    merge_refresh(&selection->merge, RING_HEADER);
    return merge_ended(&selection->merge);
}

void selection_say_rotation(const struct selection *selection) {
    struct problem note;
    for (size_t i = 0; i < selection->merge.count; i++)
        if (source_rotation(selection->merge.sources[i], &note))
            say("%s", note.text);
}

int selection_status(const struct selection *selection, int status) {
    selection_say_rotation(selection);
    for (size_t i = 0; i < selection->merge.count; i++) {
        const struct source *source = selection->merge.sources[i];
        struct problem problem;
        if (source_ended(source) && source_damage(source, &problem)) {
            say_problem(&problem);
            status = status == STATUS_FINE ? STATUS_DAMAGED : status;
        }
    }
    return status;
}
