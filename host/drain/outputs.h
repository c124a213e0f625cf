/* Where the drain thread sends records: stderr, the callback and the archive. They belong to that thread. */
#ifndef DEVLOG_DRAIN_OUTPUTS_H
#define DEVLOG_DRAIN_OUTPUTS_H

#include "context/context.h"
#include "ring/batch.h"

struct outputs;

/* `moved` is called whenever a slow output makes headway. An output that fails says so, once, and the rest go on. */
struct outputs *outputs_open(const struct settings *settings, void (*moved)(void *user), void *user);

/* The most bytes of ring that a batch should hold. */
size_t outputs_batch_bytes(const struct outputs *outputs);

void outputs_write(struct outputs *outputs, const struct batch *batch);

/* Does what is due by the clock, and commits the archive once it holds `most_bytes` of ring. Returns whether all that
 * has been written is now out of this process, so that its place in the ring may be used again. */
bool outputs_tend(struct outputs *outputs, int64_t steady_ns, size_t most_bytes);

/* Commits the archive, with that part of every ring's tables. */
void outputs_save(struct outputs *outputs, enum ring_part part);

/* Returns whether every output took all that it was given. */
bool outputs_close(struct outputs *outputs);

/* From any thread: the callback isn't called again, since what it uses may be about to go. */
void outputs_drop_callback(struct outputs *outputs);

/* In a forked child. */
void outputs_after_fork(struct outputs *outputs);

#endif
