/* Reads the times that users give to --since and --until. */
#ifndef DEVLOG_CLI_PARSE_TIME_H
#define DEVLOG_CLI_PARSE_TIME_H

#include "base/problem.h"

#include <stdint.h>

struct typed_time {
    bool dated; /* If this is false, only a time of day was given, and `ns` counts from midnight. */
    bool zoned; /* The time of day is `offset_s` from UTC. Otherwise it is local. */
    int32_t offset_s;
    int64_t ns;
    int64_t span_ns; /* How long after `ns` the typed time still applies: 12:00:03 covers a whole second. */
};

/* Reads a time such as 12:00, 12:00:03.120411, 2026-03-01, 2026-03-01 12:00, 2026-03-01T12:00:03Z, @1772366403.5, now,
 * 5min or "5 min ago". */
bool parse_time(const char *text, struct typed_time *typed, struct problem *problem);

/* Returns the start of a typed time, in UTC. A time of day falls on the day that brings it nearest to the log, which
 * runs from `first_ns` to `last_ns`; of several such days, on the last. */
int64_t typed_time_resolve(const struct typed_time *typed, int64_t first_ns, int64_t last_ns);

#endif
