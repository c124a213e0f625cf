/* The launches of `devlog dump --launches`, as lines in order of time. They wait in a temporary file. */
#ifndef DEVLOG_CLI_LAUNCH_LINES_H
#define DEVLOG_CLI_LAUNCH_LINES_H

#include "cli/options.h"
#include "reader/merge.h"
#include "render/text.h"
#include "ring/journal.h"

/* Whether a launch passes those parts of a filter that apply to launches: the times and the numbers. */
bool launch_passes(const struct filter *filter, const struct launch *launch);

/* The labels that tell a merge's processes and GPUs apart, where it has more than one. */
struct text_style merge_labels(const struct merge *merge);

/* Reads a merge to its end. A launch's last state is stored after its records, so the records need a merge of their
 * own. With --last, only that many launches are kept. If this fails, it says why and returns NULL. */
struct launch_lines *launch_lines_gather(struct merge *merge, const struct options *options,
                                         const struct filter *filter);

/* Whether the next launch was made by that time. */
bool launch_lines_are_due(const struct launch_lines *lines, int64_t time_ns);

/* Writes the launches that were made by that time to standard output. Returns 0 or an errno. */
int launch_lines_write(struct launch_lines *lines, int64_t time_ns);

/* `lines` may be NULL. */
void launch_lines_free(struct launch_lines *lines);

#endif
