/* Keeps the work that is queued behind a fault from running while the fault is inspected.
 *
 * After it has written a core dump, the driver lets the GPU run on for a while before it reports the error. So whatever
 * could reach the host waits first for a word in pinned memory to be zero, and that word is set when a dump begins.
 * docs/protocol.md explains it. Any thread may make these calls. They take no lock. */
#ifndef DEVLOG_JOURNAL_GATE_H
#define DEVLOG_JOURNAL_GATE_H

#include "cuda/driver.h"

/* Turns gates on, before the first launch. Until then the other calls do nothing. */
void gates_enable(void);
bool gates_are_enabled(void);

/* The address of a context's word, or 0 if the context needs none. */
uint64_t gate_address(CUcontext context);

/* Queues a gate in a stream, unless the stream is being captured. `before_copy` says that a copy to the host follows.
 */
void gate_stream(CUstream stream, bool before_copy);

/* Notes that kernels can now write memory that the host sees. `device_too` says that another GPU, context or process
 * can also see this GPU's own memory or events. */
void gate_note_shared_memory(bool device_too);

/* Whether a kernel could write memory that the host or another GPU sees. Once true, it stays true. */
bool gate_kernels_see_host(void);

/* Whether a copy or a store to this address would outlast the context. */
bool gate_is_needed_for(uint64_t destination);

/* A gate between a kernel and its event would hold up other streams. So while only this process and this context can
 * see an event, it has no gate, and whatever waits for it has one. */
bool gate_is_needed_for_events(void);

/* Turns inspection off in the calling thread's context, and says why, once. */
void gate_give_up(const char *reason);

/* Closes the gates of every context. It makes no CUDA call, since the driver is busy with its dump. */
void gates_close(void);
bool gates_are_closed(void);

/* Opens the gates of the contexts that have not failed. Call it once the one that faulted has given its error. */
void gates_reopen(void);

/* In a forked child. */
void gates_after_fork(void);

#endif
