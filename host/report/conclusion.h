/* Sums up a process in one line, and groups the processes whose summaries agree. */
#ifndef DEVLOG_REPORT_CONCLUSION_H
#define DEVLOG_REPORT_CONCLUSION_H

#include "report/findings.h"

/* The outcome's name in JSON: "running", "exited", "killed", "hung" or "failed". */
const char *outcome_name(enum outcome outcome);

/* Adds the outcome's name in capitals, followed by two spaces. */
void conclusion_add_outcome(struct buffer *out, enum outcome outcome);

/* Adds a report's first line, with no newline. */
void conclusion_add(struct buffer *out, const struct findings *findings);

struct group {
    struct buffer summary; /* The text is already escaped for a terminal. */
    const struct findings *first;
    size_t size;
};

struct groups {
    size_t count;
    struct group *of;              /* The smallest group comes first. */
    const struct findings **heads; /* heads[i] is the `first` of the group that process i is in. */
};

/* Returns false if memory ran out. Call groups_free either way. The groups point into `processes`. */
bool groups_gather(struct groups *groups, const struct findings *processes, size_t count);
void groups_free(struct groups *groups);

#endif
