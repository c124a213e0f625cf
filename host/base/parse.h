/* Reads the values that users type. Case and surrounding spaces don't matter. A problem says what was expected. */
#ifndef DEVLOG_BASE_PARSE_H
#define DEVLOG_BASE_PARSE_H

#include "base/problem.h"

#include <devlog/detail/layout.h>
#include <devlog/level.h>

#include <stddef.h>
#include <stdint.h>

/* Reads a size: 65536, 64K, 4m, 1.5 GiB, 256MB. The units are all powers of 1024. */
bool parse_bytes(const char *text, uint64_t *bytes, struct problem *problem);

/* Reads a duration: 10 (seconds), 10s, 500ms, 1.5 min, 2h, 1h30m, 1d, off. */
bool parse_duration(const char *text, int64_t *ns, struct problem *problem);

/* Reads a level: debug, info, warn or warning, error, off or none. */
bool parse_level(const char *text, devlog_level *level, struct problem *problem);
const char *level_name(unsigned level);

/* Reads one of a list of words that ends in NULL. */
bool parse_choice(const char *text, const char *const *words, size_t *index, struct problem *problem);

/* Reads a range: 3, 0-31, 0..31, or 32- for all from 32 on. */
bool parse_range(const char *text, uint64_t *first, uint64_t *last, struct problem *problem);

/* Reads on, yes, true or 1, and off, no, false or 0. */
bool parse_switch(const char *text, bool *on, struct problem *problem);

#endif
