/* Reads sources as `devlog diff` and `devlog stats` do, and checks what they would print. */
#ifndef DEVLOG_TESTS_FUZZ_EXERCISE_COMPARE_H
#define DEVLOG_TESTS_FUZZ_EXERCISE_COMPARE_H

#include "maker.h"

/* Sums up `a`, or compares it with `b`, or with itself, from which it must never differ. */
void exercise_compare(const struct path *a, const struct path *b, uint32_t choices);

#endif
