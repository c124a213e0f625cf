/* The lists that both the report and the snapshot show. Each adds whole lines, or nothing if it has nothing to say. */
#ifndef DEVLOG_REPORT_SECTIONS_H
#define DEVLOG_REPORT_SECTIONS_H

#include "report/findings.h"

/* Each lists at most `most` items, and counts the rest in one more line. */
void section_add_suspects(struct buffer *out, const struct ring_findings *found, size_t most);
void section_add_refusals(struct buffer *out, const struct ring_findings *found, size_t most);
void section_add_failures(struct buffer *out, const struct ring_findings *found, size_t most, size_t most_values);
void section_add_records(struct buffer *out, const struct ring_findings *found, size_t most);
void section_add_warps(struct buffer *out, const struct ring_findings *found, size_t most);

/* Says which launches were running or dead, and which came before and after. Only the report shows this. */
void section_add_launches(struct buffer *out, const struct findings *findings, const struct ring_findings *found,
                          size_t most);

/* Lists progress bars. They are drawn `width` columns wide, or given in words if `width` is 0. */
void section_add_bars(struct buffer *out, const struct ring_findings *found, size_t most, unsigned width);

/* If `count` exceeds `most`, adds a line such as "  and 3 more", followed by `what`. */
void section_add_rest(struct buffer *out, size_t count, size_t most, const char *what);

#endif
