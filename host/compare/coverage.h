/* How much of a run its sources hold. */
#ifndef DEVLOG_COMPARE_COVERAGE_H
#define DEVLOG_COMPARE_COVERAGE_H

#include "base/buffer.h"
#include "reader/merge.h"

/* Zero it to begin. */
struct coverage {
    uint64_t lost;    /* The records that losses count. */
    uint64_t rotated; /* The records that a rotating archive no longer holds. */
    bool inexact;     /* More may have been lost than `lost` says. */
    bool damaged;     /* A file is damaged or cut short. */
    bool running;     /* A process was still logging when it was read, or saved. */
    bool died;        /* A process ended without stopping its logging, as when it is killed, or its GPU had a fault. */
};

/* Whether a process was alive when it was read or saved, and had not stopped its logging. */
bool process_is_logging(const struct process *process);

void coverage_add_loss(struct coverage *coverage, const struct entry *loss);

/* Call this once the merge has been read to its end. */
void coverage_finish(struct coverage *coverage, const struct merge *merge);

/* Whether records that were logged are missing, or may be. */
bool coverage_has_gaps(const struct coverage *coverage);

/* Says what is missing, as in "A lost 40 records, and is damaged or cut short". It needs coverage_has_gaps. */
void coverage_add_text(struct buffer *out, const struct coverage *coverage, const char *subject);

/* Adds the fields, each after a comma. */
void coverage_add_json(struct buffer *out, const struct coverage *coverage);

#endif
