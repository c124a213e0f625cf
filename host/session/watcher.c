/* The watcher thread. */
#include "session/watcher.h"

#include "base/clock.h"
#include "base/notice.h"
#include "base/pool.h"
#include "context/modules.h"
#include "cuda/build_variant.h"
#include "ring/journal.h"
#include "ring/marks.h"
#include "session/fault.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define WATCH_NS (40 * NS_PER_MS)
#define STOP_TIMEOUT_NS (5 * NS_PER_S)

static struct {
    pthread_t thread;
    sem_t *stop; /* NULL unless it runs. Each thread has its own, as one that was stuck may outlive its stop. */
    pthread_mutex_t in_driver;
    int64_t stall_ns;
} watcher = {.in_driver = PTHREAD_MUTEX_INITIALIZER};

struct stillness {
    int64_t looked_ns;
    int64_t since_ns;
    uint64_t digest;
    bool told;
};

static void note_inside(const struct sighting *sighting, void *inside) {
    *(bool *)inside |= sighting->inside;
}

/* A launch that isn't journalled shows only by a warp inside a mark. */
static bool has_work_in_flight(const struct context *context) {
    struct ring *view = store_view(&context->store);
    bool busy = view != NULL && journal_running(view, NULL, 0) > 0;
    if (view != NULL && !busy)
        marks_visit(view, note_inside, &busy);
    ring_close(view);
    return busy;
}

static void look_for_stall(struct stillness *still) {
    const int64_t now_ns = clock_steady_ns();
    if (watcher.stall_ns == 0 || now_ns - still->looked_ns < watcher.stall_ns / 8)
        return;
    still->looked_ns = now_ns;

    /* Host code that logs while a kernel hangs is no sign of life from that kernel. */
    const struct context *first = context_first()->next != NULL ? context_first()->next : context_first();
    uint64_t digest = 0;
    bool busy = false;
    for (const struct context *context = first; context != NULL; context = context->next) {
        if (context->dead || !has_work_in_flight(context))
            continue;
        busy = true;
        digest += marks_digest(context->store.ring) +
                  (uint64_t)__atomic_load_n(&context_state(context)->moved_ns, __ATOMIC_RELAXED);
    }
    if (!busy || digest != still->digest) {
        *still = (struct stillness){now_ns, now_ns, digest, false};
    } else if (!still->told && now_ns - still->since_ns >= watcher.stall_ns) {
        fault_report_stall(now_ns - still->since_ns);
        still->told = true;
    }
}

static void *watch(void *stop) {
    struct stillness still = {0};
    for (;;) {
        const struct timespec until = clock_timespec(clock_steady_ns() + WATCH_NS);
        if (sem_clockwait(stop, CLOCK_MONOTONIC, &until) == 0)
            return NULL;
        look_for_stall(&still);
        bool failed = false;
        pthread_mutex_lock(&watcher.in_driver);
        for (struct context *context = context_first(); context != NULL; context = context->next) {
            context_check_error(context);
            if (!build_variant_preloaded && context->logging)
                modules_bind(context);
            failed |= __atomic_load_n(&context_state(context)->error, __ATOMIC_ACQUIRE) != 0;
        }
        pthread_mutex_unlock(&watcher.in_driver);
        if (failed)
            fault_report();
    }
}

void watcher_start(int64_t stall_ns) {
    if (watcher.stop != NULL)
        return;
    watcher.stall_ns = stall_ns;
    sem_t *stop = malloc(sizeof *stop);
    const int error =
        stop != NULL && sem_init(stop, 0, 0) == 0 ? thread_start(&watcher.thread, "devlog-watch", watch, stop) : ENOMEM;
    if (error == 0) {
        watcher.stop = stop;
        return;
    }
    free(stop);
    notice("can't start the watcher thread, so errors are reported only at exit: %s; raise `ulimit -u`",
           strerror(error));
}

void watcher_stop(void) {
    sem_t *stop = watcher.stop;
    if (stop == NULL)
        return;
    watcher.stop = NULL;
    sem_post(stop);
    /* It may be stuck in the driver, behind another thread's call. */
    const struct timespec until = clock_timespec(clock_wall_ns() + STOP_TIMEOUT_NS);
    if (pthread_timedjoin_np(watcher.thread, NULL, &until) == 0)
        free(stop);
    else
        pthread_detach(watcher.thread);
}

void watcher_pause(void) {
    pthread_mutex_lock(&watcher.in_driver);
}
void watcher_resume(void) {
    pthread_mutex_unlock(&watcher.in_driver);
}

void watcher_after_fork(void) {
    free(watcher.stop);
    watcher.stop = NULL;
    pthread_mutex_init(&watcher.in_driver, NULL);
}
