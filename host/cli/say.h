/* The command's own messages, and its writes to standard output. */
#ifndef DEVLOG_CLI_SAY_H
#define DEVLOG_CLI_SAY_H

#include "base/buffer.h"
#include "base/problem.h"

#include <stdint.h>

/* One line on stderr, after "devlog: ". Whatever it quotes stays text. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says it, and returns STATUS_FAILED. */
int say_problem(const struct problem *problem);

/* Writes a buffer whole, and empties it. Returns 0 or an errno. */
int write_buffer(int fd, struct buffer *buffer);

/* From now on, a write fails with ETIMEDOUT once it has made no headway for so long. */
void write_set_timeout(int timeout_ms);

/* The exit status after writing to standard output gave `error`. It says why, unless the reader merely left. */
int output_status(int error);

/* Writes a buffer to standard output, frees it, and returns the exit status. */
int output_and_free(struct buffer *buffer);

/* Waits for at most so long, or for `fd` (unless it is -1) to be readable. False if standard output's reader has left.
 */
bool output_wait(int fd, int timeout_ms);

#endif
