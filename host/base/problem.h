/* Why something failed, in words for the user: the thing, the cause and the remedy, with no "devlog: " before it. */
#ifndef DEVLOG_BASE_PROBLEM_H
#define DEVLOG_BASE_PROBLEM_H

#include <stdbool.h>

struct problem {
    char text[1024];
};

/* Formats the words, and leaves errno alone. Returns false, so that a function can end with `return problem_set(...)`.
 */
bool problem_set(struct problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
