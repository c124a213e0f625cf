/* Prints the library's own messages on stderr. */
#include "base/notice.h"

#include "base/descriptors.h"
#include "base/escape.h"
#include "base/problem.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TIMEOUT_MS 1000

/* Returns whether all of the text was written. */
static bool write_within_timeout(const char *text, size_t size) {
    while (size > 0) {
        struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
        const int ready = poll(&output, 1, TIMEOUT_MS);
        /* A pipe that is ready takes PIPE_BUF bytes without blocking. */
        const ssize_t written = ready > 0 ? write(STDERR_FILENO, text, size < PIPE_BUF ? size : PIPE_BUF) : -1;
        if (ready == 0 || (written < 0 && errno != EINTR))
            return false;
        text += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* Takes back a blocked signal that our write raised. One that was pending before it is the program's own. */
static void take_back(int number, const sigset_t *pending_before) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    if (sigismember(pending_before, number) == 0)
        sigtimedwait(&only, NULL, &(struct timespec){0});
}

static void (*_Atomic diverted_to)(const char *text, size_t size);

void notice_divert(void (*to)(const char *text, size_t size)) {
    diverted_to = to;
}

bool notice_lines(const char *text, size_t size) {
    void (*const to)(const char *, size_t) = diverted_to;
    if (to != NULL) {
        to(text, size);
        return true;
    }
    if (!descriptors_stderr_is_stream())
        return false;
    const int saved = errno;
    sigset_t raised_by_write;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&raised_by_write);
    sigaddset(&raised_by_write, SIGPIPE);
    sigaddset(&raised_by_write, SIGXFSZ);
    sigaddset(&raised_by_write, SIGTTOU); /* While this one is blocked, a terminal doesn't send it. */
    pthread_sigmask(SIG_BLOCK, &raised_by_write, &before);
    sigpending(&pending);
    errno = 0;
    const bool written = write_within_timeout(text, size);
    if (errno == EPIPE || errno == EFBIG)
        take_back(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
    return written;
}

void notice_add(struct buffer *line, const char *format, va_list args) {
    char words[2 * sizeof(struct problem)];
    (void)vsnprintf(words, sizeof words, format, args);
    buffer_add_text(line, "devlog: ");
    escape_add_text(line, words, strlen(words));
    buffer_add_char(line, '\n');
}

void notice(const char *format, ...) {
    struct buffer line = {0};
    va_list args;
    va_start(args, format);
    notice_add(&line, format, args);
    va_end(args);
    notice_lines(line.bytes, line.size);
    buffer_free(&line);
}
