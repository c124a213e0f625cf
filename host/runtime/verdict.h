/* Learns how a device's kernels ended, writes that into its ring, and tells the user. */
#ifndef DEVLOG_RUNTIME_VERDICT_H
#define DEVLOG_RUNTIME_VERDICT_H

#include "runtime/device.h"

/* Stores `result` in the ring if it is a sticky error. It never blocks. */
void verdict_store(struct device *device, CUresult result);

/* Asks the driver whether the context has failed, and stores the answer. */
void verdict_check(struct device *device);

/* Whether any ring has an error, a refused launch, a kernel that was left running, or a failure that nobody took. */
bool verdict_has_findings(void);

/* Delivers the last records, then prints the report, unless it has nothing to add to the last one that was printed.
 * Under `devlog run`, which prints the report itself, it says one line for each error. */
void verdict_tell(void);

/* Prints where the warps are. */
void verdict_tell_stall(int64_t still_ns);

/* In a forked child. */
void verdict_forget(void);

#endif
