/* Starts the library's own threads, and counts them. */
#include "base/thread.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread counts itself, so `begun - ended` is never more than the number of our threads that the kernel has. */
static _Atomic uint64_t begun;
static _Atomic uint64_t ended;

struct task {
    const char *name;
    void *(*run)(void *);
    void *context;
};

static void *run_counted(void *user) {
    const struct task task = *(struct task *)user;
    free(user);
    ++begun;
    pthread_setname_np(pthread_self(), task.name);
    void *result = task.run(task.context);
    ++ended;
    return result;
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context) {
    struct task *task = malloc(sizeof *task);
    if (task == NULL)
        return ENOMEM;
    *task = (struct task){name, run, context};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    /* A fault in a user's callback must still reach the user's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(thread, NULL, run_counted, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        free(task);
    return error;
}

int thread_start_detached(const char *name, void *(*run)(void *), void *context) {
    pthread_t thread;
    const int error = thread_start(&thread, name, run, context);
    if (error == 0)
        pthread_detach(thread);
    return error;
}

/* Returns how many threads are neither ours nor the main one. It may err high. */
static uint64_t count_other_threads(void) {
    const uint64_t begun_before = begun;
    struct stat tasks;
    if (stat("/proc/self/task", &tasks) != 0)
        return UINT64_MAX;
    /* The folder has a link for each thread, and two of its own. */
    return tasks.st_nlink - 3 - (begun_before - ended);
}

struct task_text {
    char text[32];
};

/* Gives the start of one of a thread's files in /proc, or an empty text. */
static struct task_text read_task(const char *thread_id, const char *file) {
    char path[sizeof "/proc/self/task//syscall" + NAME_MAX];
    struct task_text start = {""};
    (void)snprintf(path, sizeof path, "/proc/self/task/%s/%s", thread_id, file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!read(fd, start.text, sizeof start.text - 1);
        close(fd);
    }
    return start;
}

/* The driver's threads are named cuda-EvtHandlr, or cuda and eleven hexadecimal digits. */
static bool is_drivers(const char *thread_id) {
    const struct task_text name = read_task(thread_id, "comm");
    return strcmp(name.text, "cuda-EvtHandlr\n") == 0 ||
           (strncmp(name.text, "cuda", 4) == 0 && strspn(name.text + 4, "0123456789abcdef") == 11);
}

static bool is_drivers_and_idle(const char *thread_id) {
    const long call = is_drivers(thread_id) ? strtol(read_task(thread_id, "syscall").text, NULL, 10) : -1;
#ifdef SYS_poll
    if (call == SYS_poll)
        return true;
#endif
    return call == SYS_ppoll || call == SYS_restart_syscall; /* A poll becomes the latter after SIGSTOP and SIGCONT. */
}

static unsigned count_threads(bool (*counts)(const char *thread_id)) {
    struct dirent **items = NULL;
    const int item_count = scandir("/proc/self/task", &items, NULL, NULL);
    unsigned count = 0;
    for (int i = 0; i < item_count; ++i) {
        count += counts(items[i]->d_name);
        free(items[i]);
    }
    free((void *)items);
    return count;
}

unsigned thread_count_idle_drivers(void) {
    return count_threads(is_drivers_and_idle);
}

bool thread_only_ours_remain(bool with_drivers) {
    /* A main thread that has called pthread_exit stays as a zombie, which has no executable. */
    char first_letter;
    if (readlink("/proc/self/exe", &first_letter, 1) >= 0 || errno != ENOENT)
        return false;
    /* Reading names takes descriptors from the program, so it is done only when the count has changed. */
    static _Atomic uint64_t last_others;
    const uint64_t others = count_other_threads();
    return others == 0 || (with_drivers && atomic_exchange(&last_others, others) != others &&
                           count_threads(is_drivers) == others && count_other_threads() == others);
}

void thread_after_fork(void) {
    begun = 0;
    ended = 0;
}
