/* A FIFO through which the driver's core dump comes into memory. It has no name, so it leaves nothing behind, and the
 * dump takes no room on a disk or in /dev/shm. One thread at a time uses it. */
#ifndef DEVLOG_SESSION_DUMP_FIFO_H
#define DEVLOG_SESSION_DUMP_FIFO_H

#include "base/problem.h"

#include <stddef.h>

struct dump {
    char *bytes;
    size_t size;
    size_t mapped;
};

/* Makes the FIFO in `folder`, and returns a path by which this process can open it, or NULL. */
const char *dump_fifo_create(const char *folder, struct problem *problem);

/* Blocks until the driver begins a dump. Returns a descriptor, or -1 if the FIFO is lost. */
int dump_fifo_await(void);

/* Reads a dump to its end, and closes `fd`. It lets the driver finish even if it returns false. */
bool dump_fifo_read(int fd, struct dump *dump, struct problem *problem);

void dump_free(struct dump *dump);

#endif
