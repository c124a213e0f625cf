/* Has the driver write a core dump when a kernel faults, reads it, and stores what it shows in the context's ring.
 *
 * A thread of its own waits for the dump on a FIFO. docs/core-dumps.md explains how, and what it costs. */
#ifndef DEVLOG_SESSION_INSPECTOR_H
#define DEVLOG_SESSION_INSPECTOR_H

#include "cuda/driver.h"

/* Call this once the program has initialised the driver, and before it has a context. It turns inspection on, unless
 * the settings say otherwise. Only the first call does anything. */
void inspector_after_driver_init(void);

/* Call this when a driver call has given a sticky error, or has said that work is finished and gate_confirm_health
 * disagrees.
 * It waits for an inspection that is under way, and returns what the call would have given without one. */
CUresult inspector_correct_result(CUresult result);

/* Call this before the program changes the driver's settings for core dumps. devlog's own are withdrawn. */
void inspector_yield(void);

/* Waits for an inspection that is under way. Then every context that has failed has its result in its ring, or the
 * reason why there is none. */
void inspector_wait(void);

/* Call this once the program's kernels have been waited for. A fault may still be on its way, and this waits for it. */
void inspector_wait_for_late_fault(void);

/* Call these around a call that may destroy a context. Each waits for an inspection that is under way. The first also
 * waits until a moment after the last dump, since the driver can crash if a context ends sooner. */
void inspector_before_context_ends(void);
void inspector_after_context_ends(void);

/* Whether a dump is being written or read, during which the GPU stands still. */
bool inspector_is_busy(void);

/* Keeps inspection off, for this reason, which is a literal. Call it before the driver is initialised. */
void inspector_forbid(const char *reason);

/* For a forked child. */
void inspector_after_fork(void);

#endif
