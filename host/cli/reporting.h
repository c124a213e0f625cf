/* Makes the report on a merge's processes. */
#ifndef DEVLOG_CLI_REPORTING_H
#define DEVLOG_CLI_REPORTING_H

#include "reader/merge.h"
#include "report/report.h"

/* NULL if memory ran out, which it has said. */
struct report *reporting_open(void);

/* Includes the processes that the merge has now. */
void reporting_include(struct report *report, struct merge *merge);

/* Opens one, and feeds it all that the merge holds. */
struct report *reporting_read(struct merge *merge);

/* Writes the report on `fd`. Returns 0 or an errno. */
int reporting_write(int fd, struct report *report, struct merge *merge, bool json);

#endif
