/* What CUDA's sticky errors mean, and what usually causes them. */
#ifndef DEVLOG_REPORT_ERRORS_H
#define DEVLOG_REPORT_ERRORS_H

#include <stdint.h>

#define ERROR_LAUNCH_TIMEOUT 702U
#define ERROR_MAX_CAUSES 4U

struct error_meaning {
    uint32_t code;
    const char *name;
    const char *causes[ERROR_MAX_CAUSES + 1]; /* At least one, and then NULL. */
};

/* Never NULL: a code that it doesn't know gets general words. */
const struct error_meaning *error_meaning(uint32_t code);

#endif
