/* A process in one line, and the groups of processes whose lines agree. */
#ifndef DEVLOG_REPORT_CONCLUSION_H
#define DEVLOG_REPORT_CONCLUSION_H

#include "report/findings.h"

/* As JSON has it: "running", "exited", "killed" or "failed". */
const char *outcome_name(enum outcome outcome);

/* In capitals, and two spaces. */
void conclusion_add_outcome(struct buffer *out, enum outcome outcome);

/* A report's first line, with no newline. */
void conclusion_add(struct buffer *out, const struct findings *findings);

struct group {
    struct buffer summary; /* Escaped for a terminal. */
    const struct findings *first;
    size_t size;
};

struct groups {
    size_t count;
    struct group *of;              /* The odd ones first. */
    const struct findings **heads; /* For each process, its group's `first`. */
};

/* False if memory ran out. Free them either way. */
bool groups_gather(struct groups *groups, const struct findings *processes, size_t count);
void groups_free(struct groups *groups);

#endif
