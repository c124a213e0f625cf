/* Where the drain thread sends records: stderr, the callback and the archive. Only that thread calls these
 * functions, except where one says otherwise. */
#ifndef DEVLOG_DRAIN_OUTPUTS_H
#define DEVLOG_DRAIN_OUTPUTS_H

#include "context/context.h"
#include "ring/batch.h"

struct outputs;

/* Opens the outputs, before the drain thread starts. `moved` is called whenever a slow output makes headway. An output
 * that fails says so, once, and the rest go on. */
struct outputs *outputs_open(const struct settings *settings, void (*moved)(void *user), void *user);

/* Returns the most bytes of ring that a batch should hold. */
size_t outputs_batch_bytes(const struct outputs *outputs);

void outputs_write(struct outputs *outputs, const struct batch *batch);

/* Does what is due by the clock, and commits the archive once it holds `most_bytes` of ring. Returns whether all that
 * has been written is now out of this process, so that its place in the ring may be used again. */
bool outputs_tend(struct outputs *outputs, int64_t steady_ns, size_t most_bytes);

/* While the process is idle, outputs_tend saves only the rings' headers each second, and compares no journal. */
void outputs_set_idle(struct outputs *outputs, bool idle);

/* Commits the archive, with that part of every ring's tables. */
void outputs_save(struct outputs *outputs, enum ring_part part);

/* Call it after a save. If the process is ending with no stop, it marks the archive as whole. With `sync` it waits for
 * the archive to reach the disk. */
void outputs_secure(struct outputs *outputs, bool sync);

/* Returns how many records have reached no output since the last call, because of a failure. They are the latest. */
uint64_t outputs_take_dropped(struct outputs *outputs);

/* Whether the drain thread is waiting for the disk. Any thread may ask. */
bool outputs_are_syncing(void);

/* Archives the journals that are about to wrap. The watcher calls it too, since no output can block that thread. */
void outputs_keep_up(void);

/* Whether an output has failed since the last outputs_open. Any thread may ask, in a signal handler too. */
bool outputs_have_failed(void);

/* Frees the outputs, and returns whether each took all that it was given. */
bool outputs_close(struct outputs *outputs);

/* Any thread may forbid new calls of the callback, or allow them again. */
void outputs_allow_callback(struct outputs *outputs, bool allowed);

/* For a forked child. `outputs` may be NULL. */
void outputs_after_fork(struct outputs *outputs);

#endif
