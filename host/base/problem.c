/* Why something failed, in words for the user. */
#include "base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool problem_set(struct problem *problem, const char *format, ...) {
    const int saved = errno;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(problem->text, sizeof problem->text, format, args);
    va_end(args);
    errno = saved;
    return false;
}
