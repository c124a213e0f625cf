/* The command's own messages, and its writes to standard output. */
#include "cli/say.h"

#include "base/escape.h"
#include "base/notice.h"
#include "cli/command.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

void say(const char *format, ...) {
    struct buffer line = {0};
    va_list args;
    va_start(args, format);
    notice_add(&line, format, args);
    va_end(args);
    write_buffer(STDERR_FILENO, &line);
    buffer_free(&line);
}

int say_problem(const struct problem *problem) {
    say("%s", problem->text);
    return STATUS_FAILED;
}

static int write_timeout_ms = -1;

void write_set_timeout(int timeout_ms) {
    write_timeout_ms = timeout_ms;
}

int write_buffer(int fd, struct buffer *buffer) {
    int error = buffer->failed ? ENOMEM : 0;
    for (size_t done = 0; error == 0 && done < buffer->size;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, write_timeout_ms) == 0) {
            error = ETIMEDOUT;
            break;
        }
        /* A pipe that is ready takes PIPE_BUF bytes without blocking, so under a timeout no write is longer. */
        const size_t left = buffer->size - done, piece = write_timeout_ms >= 0 && left > PIPE_BUF ? PIPE_BUF : left;
        const ssize_t written = write(fd, buffer->bytes + done, piece);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR && errno != EAGAIN)
            error = errno;
    }
    buffer->size = 0;
    return error;
}

int output_status(int error) {
    if (error == 0 || error == EPIPE)
        return STATUS_FINE;
    say("can't write the output: %s", strerror(error));
    return STATUS_FAILED;
}

int output_and_free(struct buffer *buffer) {
    const int error = write_buffer(STDOUT_FILENO, buffer);
    buffer_free(buffer);
    return output_status(error);
}

bool output_wait(int fd, int timeout_ms) {
    struct pollfd watched[] = {{.fd = STDOUT_FILENO}, {.fd = fd, .events = POLLIN}};
    poll(watched, 2, timeout_ms);
    return watched[0].revents == 0;
}
