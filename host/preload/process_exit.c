/* Wraps the ways in which a program ends without running its exit handlers: _exit, quick_exit and exec. */
#include "cuda/build_variant.h"
#include "session/exit.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WRAPPER __attribute__((visibility("default")))

/* The functions that come next in the search order. They are found ahead of need, since dlsym isn't safe in a signal
 * handler, nor in a child of fork or vfork. */
static struct {
    int (*execv)(const char *, char *const[]);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvp)(const char *, char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int); /* NULL before glibc 2.34. */
    void (*quick_exit)(int);
} next;

static void find(const char *name, void *member) {
    void *function = build_variant_dlsym(RTLD_NEXT, name);
    memcpy(member, &function, sizeof function);
    if (function == NULL)
        (void)dlerror(); /* The program would take the error for its own. */
}

/* The wrappers call this too, because another library's constructor may run before ours. */
__attribute__((constructor)) static void find_next(void) {
    if (next.quick_exit != NULL)
        return;
#define FIND(function) find(#function, (void *)&next.function)
    FIND(execv);
    FIND(execve);
    FIND(execvp);
    FIND(execvpe);
    FIND(fexecve);
    FIND(execveat);
    FIND(quick_exit);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-*)

/* Python's workers leave this way, and would otherwise look as if they had been killed. */
WRAPPER void _exit(int status) {
    exit_without_handlers(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

WRAPPER void _Exit(int status) {
    _exit(status);
}

WRAPPER void quick_exit(int status) {
    find_next();
    exit_note_quick_status(status);
    next.quick_exit(status);
    __builtin_unreachable();
}

static int failed(int result) {
    exit_after_failed_exec();
    return result;
}

/* The C library's exec functions call one another directly, so each needs a wrapper of its own. */
#define EXEC(function, ...) (find_next(), exit_before_exec(), failed(next.function(__VA_ARGS__)))

WRAPPER int execv(const char *path, char *const words[]) {
    return EXEC(execv, path, words);
}

WRAPPER int execve(const char *path, char *const words[], char *const environment[]) {
    return EXEC(execve, path, words, environment);
}

WRAPPER int execvp(const char *file, char *const words[]) {
    return EXEC(execvp, file, words);
}

WRAPPER int execvpe(const char *file, char *const words[], char *const environment[]) {
    return EXEC(execvpe, file, words, environment);
}

WRAPPER int fexecve(int fd, char *const words[], char *const environment[]) {
    return EXEC(fexecve, fd, words, environment);
}

// NOLINTNEXTLINE(readability-redundant-declaration): glibc declares it only from 2.34 on
WRAPPER int execveat(int folder_fd, const char *path, char *const words[], char *const environment[], int flags);

int execveat(int folder_fd, const char *path, char *const words[], char *const environment[], int flags) {
    find_next();
    if (next.execveat != NULL)
        return EXEC(execveat, folder_fd, path, words, environment, flags);
    errno = ENOSYS;
    return -1;
}

enum list_kind { LIST_PLAIN, LIST_SEARCHES_PATH, LIST_HAS_ENVIRONMENT };

/* Runs one of the execl functions, whose words are `first` and then `rest`, up to a NULL. */
static int exec_list(enum list_kind kind, const char *path, const char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word != NULL; word = va_arg(counted, const char *))
        ++count;
    va_end(counted);

    char **words = (char **)__builtin_alloca((count + 1) * sizeof *words); /* malloc isn't safe here. */
    memcpy((void *)words, (const void *)&first, sizeof first);
    for (size_t i = 1; i <= count; ++i)
        words[i] = va_arg(rest, char *);
    if (kind == LIST_HAS_ENVIRONMENT)
        return execve(path, words, va_arg(rest, char *const *));
    return kind == LIST_SEARCHES_PATH ? execvp(path, words) : execv(path, words);
}

#define EXEC_LIST(function, kind)                                                                                      \
    WRAPPER int function(const char *path, const char *first, ...) {                                                   \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        const int result = exec_list(kind, path, first, rest);                                                         \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

EXEC_LIST(execl, LIST_PLAIN)
EXEC_LIST(execlp, LIST_SEARCHES_PATH)
EXEC_LIST(execle, LIST_HAS_ENVIRONMENT)

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-*)
