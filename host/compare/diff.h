/* Finds where two runs differ. docs/comparing.md has the rules.
 *
 * A diff belongs to one thread. It blocks to read the sources, and on temporary files. */
#ifndef DEVLOG_COMPARE_DIFF_H
#define DEVLOG_COMPARE_DIFF_H

#include "base/pool.h"
#include "compare/spool.h"
#include "compare/values.h"
#include "reader/merge.h"
#include "render/filter.h"
#include "render/text.h"

struct diff_options {
    struct filter filter; /* Its lines are those of A, except for a statement that only B has. */
    struct tolerance tolerance;
    bool common; /* Leave out the statements that only one run logged. */
    struct scratch *scratch;
    struct pool *pool; /* It reads and sorts both runs at once, and may be NULL. */
};

enum diff_verdict {
    DIFF_AGREE,
    DIFF_DIFFER,
    DIFF_UNSURE /* No difference is certain, but records are missing. */
};

struct diff;

/* Reads both merges to their ends, and compares them. They and the scratch must outlive the diff. */
struct diff *diff_open(struct merge *a, struct merge *b, const struct diff_options *options, struct problem *problem);
void diff_close(struct diff *diff);

enum diff_verdict diff_verdict(const struct diff *diff);

/* `styles` say how to label the records of each run. */
void diff_add_text(struct buffer *out, const struct diff *diff, const struct text_style styles[2]);

/* Adds one object, and a newline. */
void diff_add_json(struct buffer *out, const struct diff *diff);

#endif
