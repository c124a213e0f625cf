/* Wraps kill and the wait functions, which are where a parent ends a child or learns how it ended. */
#include "base/environment.h"
#include "cuda/build_variant.h"
#include "process/children.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define WRAPPER __attribute__((visibility("default")))
#define WRAPPED(X) X(kill) X(killpg) X(wait) X(waitpid) X(wait3) X(wait4) X(waitid)

/* Each is the next definition of its function, which is libc's or that of another preloaded library. */
#define DECLARE(name) static __typeof__(name) *next_##name;
WRAPPED(DECLARE)

static char folder[PATH_MAX], run[64];
static const struct children children = {folder, run};

/* This runs as a constructor because the wrappers may be called from signal handlers, where dlsym is not safe. A
 * wrapper that an earlier constructor calls runs it too. */
__attribute__((constructor)) static void prepare(void) {
#define FIND(name) next_##name = __extension__(__typeof__(name) *) build_variant_dlsym(RTLD_NEXT, #name);
    WRAPPED(FIND)
    const char *given_folder = getenv(RUN_FOLDER_VARIABLE), *given_run = getenv(RUN_VARIABLE);
    if (given_folder != NULL && given_run != NULL) {
        (void)snprintf(folder, sizeof folder, "%s", given_folder);
        (void)snprintf(run, sizeof run, "%s", given_run);
    }
}

#define NEXT(name) (next_##name == NULL ? prepare() : (void)0, next_##name)

/* The program must see neither a change of errno nor a cancellation point that the real function lacks. */
static void note(void (*function)(const struct children *, pid_t, int), pid_t pid, int signal) {
    const int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    function(&children, pid, signal);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

/* Returns `child`, the result of a wait that stored its status in `status`. */
static pid_t after_wait(pid_t child, const int *status) {
    if (child > 0 && WIFSIGNALED(*status))
        note(children_note_death, child, WTERMSIG(*status));
    return child;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones

WRAPPER int kill(pid_t target, int signal) {
    note(children_note_kill, target, signal);
    return NEXT(kill)(target, signal);
}

WRAPPER int killpg(pid_t group, int signal) {
    if (group >= 0)
        note(children_note_kill, -group, signal);
    return NEXT(killpg)(group, signal);
}

WRAPPER pid_t wait(int *status) {
    int own, *to = status != NULL ? status : &own;
    return after_wait(NEXT(wait)(to), to);
}

WRAPPER pid_t waitpid(pid_t pid, int *status, int options) {
    int own, *to = status != NULL ? status : &own;
    return after_wait(NEXT(waitpid)(pid, to, options), to);
}

WRAPPER pid_t wait3(int *status, int options, struct rusage *usage) {
    int own, *to = status != NULL ? status : &own;
    return after_wait(NEXT(wait3)(to, options, usage), to);
}

WRAPPER pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    int own, *to = status != NULL ? status : &own;
    return after_wait(NEXT(wait4)(pid, to, options, usage), to);
}

WRAPPER int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    siginfo_t own, *to = info != NULL ? info : &own;
    const int result = NEXT(waitid)(type, id, to, options);
    if (result == 0 && to->si_pid > 0 && (to->si_code == CLD_KILLED || to->si_code == CLD_DUMPED))
        note(children_note_death, to->si_pid, to->si_status);
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
