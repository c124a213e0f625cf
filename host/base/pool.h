/* Worker threads that share a loop. They start when first needed, and sleep between loops. */
#ifndef DEVLOG_BASE_POOL_H
#define DEVLOG_BASE_POOL_H

#include "base/thread.h"

#include <stddef.h>

#define POOL_MAX_THREADS 8U

struct pool;

/* A pool belongs to one thread. Returns NULL if memory ran out. The other functions take NULL as a pool with
 * no workers. */
struct pool *pool_create(void);
void pool_destroy(struct pool *pool);

/* How many calls can run at once, the caller's included: 1 to POOL_MAX_THREADS. */
size_t pool_width(const struct pool *pool);

/* Calls work(context, 0) to work(context, count - 1), here and on workers, and returns when all have. */
void pool_run(struct pool *pool, size_t count, void (*work)(void *context, size_t index), void *context);

#endif
