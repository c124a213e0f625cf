/* The library's own words on stderr. */
#include "base/notice.h"

#include "base/escape.h"
#include "base/problem.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define TIMEOUT_MS 1000

static void write_patiently(const char *text, size_t size) {
    while (size > 0) {
        struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
        const int ready = poll(&output, 1, TIMEOUT_MS);
        /* A pipe that is ready takes PIPE_BUF bytes without blocking. */
        const ssize_t written = ready > 0 ? write(STDERR_FILENO, text, size < PIPE_BUF ? size : PIPE_BUF) : -1;
        if (ready == 0 || (written < 0 && errno != EINTR))
            return;
        text += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
}

void notice_lines(const char *text, size_t size) {
    const int saved = errno;
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    errno = 0;
    write_patiently(text, size);
    if (errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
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
