/* Tells the user what went wrong in this process. Any thread may call these. */
#ifndef DEVLOG_SESSION_FAULT_H
#define DEVLOG_SESSION_FAULT_H

#include "base/buffer.h"
#include "context/context.h"

/* Whether any ring has an error, a refused launch, a kernel that was left running, or a failure that nobody took. */
bool fault_has_findings(void);

/* Delivers the last records, then prints the report, unless no context has failed since the last one.
 *
 * Under `devlog run`, which reports on a whole job at once, it says one line for each error. The report follows from
 * here only if the process outlives the error by 1.5 s, and state.reported then keeps the run from repeating it. */
void fault_report(void);

/* While reports are deferred, fault_report treats an error as it does under `devlog run`. That gives Python 1.5 s to
 * print its traceback, and then take the report. */
void fault_defer(bool deferred);

/* Call this after an error. If its deferred report has yet to be printed, this fills the empty `text` with it, and the
 * library won't print it. With `again`, it gives the report in any case. It waits for the inspection. */
void fault_take_report(struct buffer *text, bool again);

/* Clears state.reported if there are findings that the printed report lacked. Call it as the process ends. */
void fault_review_report(void);

/* Prints where the warps are, after nothing has moved for `still_ns`. */
void fault_report_stall(int64_t still_ns);

/* Forgets what has been reported, and cancels a report that is to follow, because the rings are being replaced. */
void fault_reset(void);

/* For a forked child. */
void fault_after_fork(void);

#endif
