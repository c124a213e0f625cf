/* The report on core dumps that a user made, which have no ring behind them. */
#ifndef DEVLOG_REPORT_DUMP_REPORT_H
#define DEVLOG_REPORT_DUMP_REPORT_H

#include "inspect/inspection.h"

struct inspected_dump {
    const char *path;
    struct inspection inspection;
};

/* These have the form of report_add_text and report_add_json. Each dump stands for one process. */
void dumps_add_text(struct buffer *out, const struct inspected_dump *dumps, size_t count);
void dumps_add_json(struct buffer *out, const struct inspected_dump *dumps, size_t count);

#endif
