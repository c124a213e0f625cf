/* Keeps the program, and the work that it has queued, from getting past a fault while the fault is inspected.
 *
 * With core dumps on, a fault stops the GPU's compute queues, but not its copy engines. The driver begins the dump some
 * 40 ms later. When that is written the queues run on for a while, and only then is the error reported. A kernel whose
 * faulting warp has exited even counts as finished. Two things make up for all this:
 *
 * - A gate is a wait for a pinned word to be zero. It goes ahead of whatever could reach the host, always on a compute
 *   queue, so it is looked at only after the dump has begun, and by then the word is set.
 * - When the driver says that work has finished, a probe through a compute queue confirms that the GPU isn't stopped.
 *
 * Any thread may make these calls. Only making a gate and reopening the gates take a lock, briefly. */
#ifndef DEVLOG_JOURNAL_GATE_H
#define DEVLOG_JOURNAL_GATE_H

#include "cuda/driver.h"

/* Call this when dumps are turned on, before the first launch. Until then the other calls do nothing. Without
 * `with_gates` there are only probes, which is enough where a fault ends the process. */
void gates_enable(bool with_gates);
void gates_disable(void);
bool gates_are_enabled(void);
bool gates_are_in_streams(void);

/* The address of a context's word, or 0 if its streams get no gates. */
uint64_t gate_address(CUcontext context);

/* Holds a stream at a gate, unless it is being captured. The gate stands in a stream of the library's, since one right
 * behind a kernel would hold up all the other streams on that kernel's hardware queue. */
void gate_stream(CUstream stream);

/* Counts a copy that the program is about to queue. The count is 0 until there has been one. */
void gate_note_copy(void);
uint64_t gate_copies_so_far(void);

/* Notes that kernels can now write memory that the host sees. `device_too` says that another GPU, context or process
 * can also see this GPU's own memory or events. */
void gate_note_shared_memory(bool device_too);

/* Notes that the program has queued work that can hold up a hardware queue until the host acts. */
void gate_note_stream_waits_for_host(void);

/* Whether a kernel could write memory that the host or another GPU sees. Once true, it stays true. */
bool gate_kernels_see_host(void);

/* Whether a copy or a store to this address would outlast the context. */
bool gate_is_needed_for(uint64_t destination);

/* Whether this word is an address in memory that the host, or something else beyond the context, can see. */
bool gate_is_shared_address(uint64_t word);

/* While only this process and this context can see an event, it needs no gate, since whatever waits for it has one. */
bool gate_is_needed_for_events(void);

/* Returns false if a fault has stopped the context, so that what the driver has just said of it can't be believed. It
 * takes a few microseconds. It gives up after a quarter of a second if the program's own work could be in its way. */
bool gate_confirm_health(CUcontext context);

/* Turns inspection off in the calling thread's context, and says why, once. */
void gate_give_up(const char *reason);

/* The last such reason, which was a literal, or NULL. */
const char *gate_reason_given_up(void);

/* Closes the gates of every context. It makes no CUDA call, since the driver is busy with its dump. */
void gates_close(void);
bool gates_are_closed(void);

/* Waits, until the deadline at most, for a context to give its error. Returns false if none did. With `may_be_gone` it
 * also stops once no context is left to give one. */
bool gates_await_error(int64_t deadline_ns, bool may_be_gone);

/* Opens the gates of the contexts that have not given one. */
void gates_reopen(void);

/* The sticky error of a context, or CUDA_SUCCESS. */
CUresult gate_error_of(CUcontext context);

/* For a forked child. */
void gates_after_fork(void);

#endif
