/* Reads the wall clock and the steady clock, in nanoseconds. */
#ifndef DEVLOG_BASE_CLOCK_H
#define DEVLOG_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t clock_wall_ns(void) {
    return clock_read_ns(CLOCK_REALTIME);
}
static inline int64_t clock_steady_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns) {
    return (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

static inline void clock_sleep_ns(int64_t ns) {
    const struct timespec time = clock_timespec(ns);
    nanosleep(&time, NULL);
}

#endif
