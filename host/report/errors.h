/* What CUDA's sticky errors mean, and what usually causes them. */
#ifndef DEVLOG_REPORT_ERRORS_H
#define DEVLOG_REPORT_ERRORS_H

#include <stdint.h>

#define ERROR_LAUNCH_TIMEOUT 702U
#define ERROR_LAUNCH_FAILED 719U
#define ERROR_MAX_CAUSES 4U

struct error_meaning {
    uint32_t code;
    const char *name;
    const char *causes[ERROR_MAX_CAUSES + 1]; /* The list has at least one cause, and ends with NULL. */
};

/* Looks up a CUresult. The result is static and never NULL: an unknown code gets a general description. */
const struct error_meaning *error_meaning(uint32_t code);

#endif
