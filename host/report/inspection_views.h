/* Shows an inspection, whether it came from a ring or from a user's own core dump. Stored values are not trusted. */
#ifndef DEVLOG_REPORT_INSPECTION_VIEWS_H
#define DEVLOG_REPORT_INSPECTION_VIEWS_H

#include "report/origin_views.h"

struct fault_names {
    const char *key;   /* Its `kind` in JSON. */
    const char *words; /* Its name in a report's first line, where no CUDA error was seen. */
};

/* The result is static and never NULL. */
const struct fault_names *fault_names(uint32_t kind);

/* Adds whole lines that say what faulted, where, and why. The inspection must have a fault. */
void fault_add_text(struct buffer *out, const struct inspection *inspection, const struct fault_memory *history);

/* Adds whole lines on at most `most` groups of warps, and on blocks that never began. */
void positions_add_text(struct buffer *out, const struct inspection *inspection, size_t most);

/* Adds the lines that warps are at, such as ", at a.cu:14 and a.cu:16", in an order that is the same for every rank. */
void positions_add_summary(struct buffer *out, const struct inspection *inspection);

/* Adds the fields `fault`, or `positions` and `grids`, to an open JSON object. */
void inspection_add_json(struct buffer *out, const struct inspection *inspection, const struct fault_memory *history);

#endif
