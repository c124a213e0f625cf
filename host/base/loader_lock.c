/* Takes a mutex without deadlocking against the dynamic loader's lock. */
#include "base/loader_lock.h"

#include "base/clock.h"
#include "base/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#define FIRST_WAIT_NS (2 * NS_PER_MS)
#define PROBE_PERIOD_NS (100 * NS_PER_MS)
#define LOADER_TIMEOUT_NS (2 * NS_PER_S)

/* When the probe that is still waiting for the loader began, or 0 if there is none. */
static _Atomic int64_t probe_start_ns;

/* No call says who holds the loader's lock, so a thread tries it: dladdr takes that lock and changes nothing. */
static void *probe(void *unused) {
    Dl_info ignored;
    dladdr((const void *)&probe_start_ns, &ignored);
    probe_start_ns = 0;
    return unused;
}

static bool lock_within(pthread_mutex_t *mutex, int64_t ns) {
    const struct timespec until = clock_timespec(clock_wall_ns() + ns);
    return pthread_mutex_timedlock(mutex, &until) == 0;
}

bool lock_unless_loading(pthread_mutex_t *mutex) {
    if (pthread_mutex_trylock(mutex) == 0)
        return true;
    const int saved = errno;
    const int64_t start_ns = clock_steady_ns();
    bool locked = lock_within(mutex, FIRST_WAIT_NS);
    while (!locked) {
        int64_t since_ns = probe_start_ns;
        if (since_ns != 0 && clock_steady_ns() - since_ns > LOADER_TIMEOUT_NS)
            break;
        locked = lock_within(mutex, PROBE_PERIOD_NS);
        since_ns = 0;
        if (locked || !atomic_compare_exchange_strong(&probe_start_ns, &since_ns, clock_steady_ns()) ||
            thread_start_detached("devlog-probe", probe, NULL) == 0)
            continue;
        /* With no probe there is no telling, so the wait is bounded. */
        probe_start_ns = 0;
        if (clock_steady_ns() - start_ns > LOADER_TIMEOUT_NS)
            break;
    }
    errno = saved;
    return locked;
}

void loader_lock_after_fork(void) {
    probe_start_ns = 0;
}
