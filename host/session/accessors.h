/* Hands records to the program, which reads them with the public devlog_record_* functions. */
#ifndef DEVLOG_SESSION_ACCESSORS_H
#define DEVLOG_SESSION_ACCESSORS_H

#include "ring/ring.h"

#include <devlog/devlog.h>

/* Calls `each` for the failures in `taken`, a result of failure_counts_take. Closes `taken`, and returns their count.
 */
size_t accessors_hand_over_failures(struct ring *taken, devlog_callback each, void *user);

#endif
