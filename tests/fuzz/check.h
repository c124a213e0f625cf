/* What must hold of any output, whatever was read. Each check aborts if it doesn't. */
#ifndef DEVLOG_TESTS_FUZZ_CHECK_H
#define DEVLOG_TESTS_FUZZ_CHECK_H

#include "sample.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0 : ((void)fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct extent {
    size_t lines;
    size_t columns; /* The width of the widest line. */
};

/* Checks that the text is UTF-8, with no control character but the newline, and measures it. */
struct extent check_text(struct buffer *text);

/* Checks that the text passes check_text and is a run of JSON values. Returns how many values there are. */
size_t check_json(struct buffer *text);

#endif
