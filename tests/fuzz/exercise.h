/* Reads sources as the command does, and checks what it would print. */
#ifndef DEVLOG_TESTS_FUZZ_EXERCISE_H
#define DEVLOG_TESTS_FUZZ_EXERCISE_H

#include "maker.h"
#include "reader/merge.h"

#include <time.h>

/* Opens a source and adds it to the merge, unless it is refused. */
void exercise_open(struct merge *merge, const struct path *path);

/* How many bytes of an input choose the command and its options. */
#define EXERCISE_CHOICE_BYTES 4U

/* The product is built to read this clock, which starts afresh and moves only when it is read, slowly or in leaps. So
 * an input runs the same way each time, and a reader's wait at a hole can time out. */
void exercise_set_clock(uint32_t choices);
int exercise_clock_gettime(clockid_t which, struct timespec *time);

struct totals {
    uint64_t stored;
    uint64_t lost;
    bool damaged;
};

/* Reads to the end, as `dump`, `tail`, `report` or `top`. Sources that are followed end when it kills `made`. */
struct totals exercise_command(struct merge *merge, uint32_t choices, struct made *made);

/* Does what `devlog save` does, but with a chunk for every few entries. If `reported` isn't NULL, it gets the JSON of
 * the records and of the report. With a NULL `path` no archive is written. */
void exercise_save(struct source *source, const struct path *path, struct buffer *reported);

#endif
