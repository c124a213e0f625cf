/* Lets the drain thread and the watcher sleep long while nothing happens, and be woken when something does.
 *
 * A thread that has been idle for a while arms itself, and only then does a launch or a note pay for a system call.
 * Nothing here takes a lock. */
#ifndef DEVLOG_BASE_DOZE_H
#define DEVLOG_BASE_DOZE_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

#define DOZE_NS (250 * NS_PER_MS)        /* How long an idle thread sleeps. */
#define DOZE_LINGER_NS (100 * NS_PER_MS) /* How long a thread stays alert after the last thing that it saw. */

enum dozer { DOZER_DRAIN, DOZER_WATCHER, DOZER_COUNT };

/* A bit for each dozer that wants to hear of the next launch or note. */
extern atomic_uint doze_armed;
void doze_wake_armed(unsigned dozers);

/* Call this after storing a launch, which both threads should see soon. While they are alert it costs one load. */
static inline void doze_rouse(void) {
    if (atomic_load_explicit(&doze_armed, memory_order_relaxed) != 0)
        doze_wake_armed(~0U);
}

/* The same after a record, which only the drain thread needs to see. */
static inline void doze_rouse_drain(void) {
    if ((atomic_load_explicit(&doze_armed, memory_order_relaxed) & 1U << DOZER_DRAIN) != 0)
        doze_wake_armed(1U << DOZER_DRAIN);
}

/* Has the next doze_rouse wake this thread, and returns whether it was armed already. Only then may it sleep long.
 * doze_rouse has no fence, so one that races with the arming wakes nobody, and the thread must look once more. */
bool doze_arm(enum dozer dozer);

/* Blocks until that time on the steady clock, or until the thread is woken. */
void doze_until(enum dozer dozer, int64_t steady_ns);

/* Ends that thread's present sleep, or else its next one. It is async-signal-safe. */
void doze_wake(enum dozer dozer);

/* Says that a module has statements. They write without telling anyone, so the rings are polled from then on. */
void doze_forbid(void);
bool doze_is_forbidden(void);

/* For a forked child. */
void doze_after_fork(void);

#endif
