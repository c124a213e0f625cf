/* Sums up a run, statement by statement, in memory that doesn't grow with its records.
 *
 * Statistics belong to one thread, and block only to read the sources. */
#ifndef DEVLOG_COMPARE_STATS_H
#define DEVLOG_COMPARE_STATS_H

#include "reader/merge.h"
#include "render/filter.h"
#include "render/text.h"

struct stats;

/* Reads the merge to its end. It must outlive the result. Returns NULL if memory ran out. */
struct stats *stats_open(struct merge *merge, const struct filter *filter);
void stats_close(struct stats *stats);

/* How many records passed the filter. */
uint64_t stats_records(const struct stats *stats);

void stats_add_text(struct buffer *out, const struct stats *stats, const struct text_style *style);

/* Adds one object, and a newline. */
void stats_add_json(struct buffer *out, const struct stats *stats);

#endif
