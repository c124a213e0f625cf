/* The three ways to show findings: text, JSON and a screen. Each takes an array of processes, sorted by rank. */
#ifndef DEVLOG_REPORT_VIEWS_H
#define DEVLOG_REPORT_VIEWS_H

#include "report/findings.h"

void view_add_text(struct buffer *out, const struct findings *processes, size_t count);
void view_add_json(struct buffer *out, const struct findings *processes, size_t count);
void view_add_snapshot(struct buffer *out, const struct findings *processes, size_t count, unsigned width,
                       unsigned height);

#endif
