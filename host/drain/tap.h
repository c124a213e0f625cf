/* Keeps records and text in memory, for the Python package to collect.
 *
 * Python can't take them by a callback: that needs the interpreter's lock, which a thread may hold while it waits for a
 * kernel that is itself waiting for the drain thread. Any thread may call these. They take the tap's lock, which is
 * never held across a call that blocks. */
#ifndef DEVLOG_DRAIN_TAP_H
#define DEVLOG_DRAIN_TAP_H

#include "base/buffer.h"
#include "ring/batch.h"

#include <devlog/devlog.h>

enum tap_kind {
    TAP_RECORDS, /* Every record, as a line of exact JSON. While this is open, the live stream shows nothing. */
    TAP_STDERR,  /* What the library would print. It holds a few MiB at most, and counts the records beyond that. */
    TAP_KINDS
};

/* Opens or closes a tap. What it holds stays until it is taken. */
void tap_set_open(enum tap_kind kind, bool open);

/* Hands over what a tap holds. The caller frees the buffer. */
struct buffer tap_take(enum tap_kind kind);

/* Offers a batch to the taps. `stream` is the live stream's format. Returns whether a tap stands in for that stream. */
bool tap_add(const struct batch *batch, devlog_output stream);

/* Closes the taps in a forked child. */
void tap_after_fork(void);

#endif
