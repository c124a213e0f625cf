/* Makes the report on a merge's processes. */
#ifndef DEVLOG_CLI_REPORTING_H
#define DEVLOG_CLI_REPORTING_H

#include "reader/merge.h"
#include "report/report.h"

/* Returns an empty report, which the caller closes. If memory runs out, it says so on stderr and returns NULL. */
struct report *reporting_open(void);

/* Includes the processes that the merge has now. */
void reporting_include(struct report *report, struct merge *merge);

/* Feeds the report every entry that the merge holds now. */
void reporting_feed(struct report *report, struct merge *merge);

/* Does reporting_open and then reporting_feed. */
struct report *reporting_read(struct merge *merge);

/* Writes the report on `fd`. Returns 0 or an errno. */
int reporting_write(int fd, struct report *report, struct merge *merge, bool json);

#endif
