/* Puts the library's threads to sleep, and wakes them. */
#include "base/doze.h"

#include <errno.h>
#include <semaphore.h>

/* Every launch reads this, so nothing that changes often may share its cache line. */
_Alignas(64) atomic_uint doze_armed;
static _Alignas(64) sem_t wakes[DOZER_COUNT];
static atomic_bool forbidden;

/* A module's constructor may start the threads, so this runs ahead of the ordinary ones. */
__attribute__((constructor(101))) static void make_semaphores(void) {
    for (size_t i = 0; i < DOZER_COUNT; ++i)
        sem_init(&wakes[i], 0, 0);
}

void doze_wake(enum dozer dozer) {
    const int error = errno;
    sem_post(&wakes[dozer]);
    errno = error;
}

void doze_wake_armed(unsigned dozers) {
    const unsigned armed = atomic_fetch_and(&doze_armed, ~dozers) & dozers;
    for (enum dozer dozer = 0; dozer < DOZER_COUNT; ++dozer)
        if ((armed >> dozer & 1U) != 0)
            doze_wake(dozer);
}

bool doze_arm(enum dozer dozer) {
    return (atomic_fetch_or(&doze_armed, 1U << dozer) >> dozer & 1U) != 0;
}

void doze_until(enum dozer dozer, int64_t steady_ns) {
    const struct timespec until = clock_timespec(steady_ns);
    /* One look answers all the wakes that came before it. */
    if (sem_clockwait(&wakes[dozer], CLOCK_MONOTONIC, &until) == 0)
        while (sem_trywait(&wakes[dozer]) == 0)
            continue;
}

void doze_forbid(void) {
    forbidden = true;
    doze_wake_armed(~0U);
}

bool doze_is_forbidden(void) {
    return forbidden;
}

void doze_after_fork(void) {
    doze_armed = 0;
    make_semaphores();
}
