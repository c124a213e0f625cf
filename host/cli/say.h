/* The command's own messages, and its writes to standard output. */
#ifndef DEVLOG_CLI_SAY_H
#define DEVLOG_CLI_SAY_H

#include "base/buffer.h"
#include "base/problem.h"

#include <stdint.h>

/* Writes one line on stderr, after "devlog: ". Control characters in the arguments are escaped. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says the problem, and returns STATUS_FAILED. */
int say_problem(const struct problem *problem);

/* Blocks until a whole buffer is written, and empties it. Returns 0 or an errno. */
int write_buffer(int fd, struct buffer *buffer);

/* From now on, a write fails with ETIMEDOUT once it has made no headway for `timeout_ms`. */
void write_set_timeout(int timeout_ms);

/* Turns the errno of a write to standard output into an exit status, and says what failed. A reader that has left is
 * no failure. */
int output_status(int error);

/* Writes a buffer to standard output, frees it, and returns the exit status. */
int output_and_free(struct buffer *buffer);

/* Waits until `fd` is readable, or for `timeout_ms`. `fd` may be -1. Returns false if standard output's reader has
 * left. */
bool output_wait(int fd, int timeout_ms);

#endif
