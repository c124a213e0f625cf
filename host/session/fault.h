/* Learns how a device's kernels ended, writes that into its ring, and tells the user. */
#ifndef DEVLOG_SESSION_FAULT_H
#define DEVLOG_SESSION_FAULT_H

#include "context/context.h"

/* Whether any ring has an error, a refused launch, a kernel that was left running, or a failure that nobody took. */
bool fault_has_findings(void);

/* Delivers the last records, then prints the report, unless it has nothing to add to the last one that was printed.
 * Under `devlog run`, which prints the report itself, it says one line for each error. */
void fault_report(void);

/* Prints where the warps are. */
void fault_report_stall(int64_t still_ns);

/* In a forked child. */
void fault_after_fork(void);

#endif
