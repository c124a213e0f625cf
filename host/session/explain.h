/* Stores what a core dump shows in the ring of the context that it is about. One thread at a time makes these calls. */
#ifndef DEVLOG_SESSION_EXPLAIN_H
#define DEVLOG_SESSION_EXPLAIN_H

#include "context/context.h"
#include "journal/classify.h"
#include "session/dump_fifo.h"

/* Notes in the rings that a dump has begun, in case the process is killed before it ends. Returns whether somebody
 * asked for it, to see a hang. */
bool explain_begin(void);

/* Reads a dump, and returns the kind of its fault. `is_users` says that it was made by the user's own settings, with no
 * gates. It makes no CUDA call. */
enum fault_kind explain_dump(const struct dump *dump, struct classifier *classifier, bool for_hang, bool is_users);

/* Says why there is no result, in each context that was waiting for one. */
void explain_failure(const char *reason);

/* Does the same for one context, unless it has a result or a reason already. */
void explain_absence(struct context *context, const char *reason);

/* The error that a fault of this kind gives when dumps are off. */
CUresult explain_error_of(enum fault_kind kind);

#endif
