/* Worker threads that share a loop. */
#include "base/pool.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

struct pool {
    size_t width;
    size_t thread_count;
    pthread_t threads[POOL_MAX_THREADS];

    pthread_mutex_t lock; /* Guards the members below it. */
    pthread_cond_t posted;
    pthread_cond_t finished;
    bool closing;
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    size_t next;
    size_t done;
};

/* Makes calls of the posted loop until none is left. The lock is held on entry and on return. */
static void take_calls(struct pool *pool) {
    while (pool->next < pool->count) {
        const size_t index = pool->next++;
        pthread_mutex_unlock(&pool->lock);
        pool->work(pool->context, index);
        pthread_mutex_lock(&pool->lock);
        if (++pool->done == pool->count)
            pthread_cond_signal(&pool->finished);
    }
}

static void *serve(void *context) {
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (take_calls(pool); !pool->closing; take_calls(pool))
        pthread_cond_wait(&pool->posted, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_create(void) {
    struct pool *pool = malloc(sizeof *pool);
    if (pool == NULL)
        return NULL;
    cpu_set_t cpus;
    const size_t count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    *pool = (struct pool){.width = count < POOL_MAX_THREADS ? count : POOL_MAX_THREADS,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .posted = PTHREAD_COND_INITIALIZER,
                          .finished = PTHREAD_COND_INITIALIZER};
    return pool;
}

void pool_destroy(struct pool *pool) {
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; ++i)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}

size_t pool_width(const struct pool *pool) {
    return pool != NULL ? pool->width : 1;
}

void pool_run(struct pool *pool, size_t count, void (*work)(void *context, size_t index), void *context) {
    if (pool_width(pool) == 1 || count <= 1) {
        for (size_t i = 0; i < count; ++i)
            work(context, i);
        return;
    }
    while (pool->thread_count + 1 < pool->width && pool->thread_count + 1 < count &&
           thread_start(&pool->threads[pool->thread_count], "devlog-worker", serve, pool) == 0)
        ++pool->thread_count;

    pthread_mutex_lock(&pool->lock);
    pool->work = work;
    pool->context = context;
    pool->count = count;
    pool->next = pool->done = 0;
    pthread_cond_broadcast(&pool->posted);
    take_calls(pool);
    while (pool->done < count)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
