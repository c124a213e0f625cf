/* What the fuzzers do with whatever a reader gives them: show it every way, and check that text stays text. */
#ifndef DEVLOG_TESTS_FUZZ_EXERCISE_H
#define DEVLOG_TESTS_FUZZ_EXERCISE_H

#include "ring/process.h"
#include "sample.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0 : ((void)fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void exercise_entry(const struct entry *whole);

/* Its failures, marks and launches. */
void exercise_tables(struct ring *ring);

/* Fails on any control character but a newline, and returns how many of those there are. Empties the buffer. */
size_t exercise_text(struct buffer *text);

/* Stores a number of 1 to 8 bytes somewhere in these. Small numbers are likely, as most fields are counts. */
void exercise_scribble(struct dice *dice, void *bytes, size_t size);

/* A file in memory that holds these bytes. */
int exercise_file(const void *bytes, size_t size);

#endif
