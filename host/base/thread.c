/* Starts the library's own threads, and counts them. */
#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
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

bool thread_only_ours_remain(void) {
    /* A main thread that has called pthread_exit stays as a zombie, which has no executable. */
    char first_letter;
    if (readlink("/proc/self/exe", &first_letter, 1) >= 0 || errno != ENOENT)
        return false;
    /* The folder has a link for each thread, the zombie included, and two of its own. */
    const uint64_t begun_before = begun;
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == begun_before - ended + 3;
}

void thread_after_fork(void) {
    begun = 0;
    ended = 0;
}
