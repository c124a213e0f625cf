/* Has the driver write a core dump when a kernel faults, reads it, and stores what it shows in the context's ring.
 *
 * A thread of its own waits for the dump on a FIFO. docs/core-dumps.md explains how, and what it costs. */
#ifndef DEVLOG_SESSION_INSPECTOR_H
#define DEVLOG_SESSION_INSPECTOR_H

#include "cuda/driver.h"

/* Call this once the program has initialised the driver, and before it has a context. It turns inspection on, unless
 * the settings say otherwise. Only the first call does anything. */
void inspector_after_driver_init(void);

/* Call this when a driver call has given a sticky error, or has said that work is finished while the gates are closed.
 * It waits for an inspection that is under way, and returns what the call would have given without one. */
CUresult inspector_correct_result(CUresult result);

#endif
