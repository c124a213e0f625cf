/* A context's journal of launches, as the rest of the library sees it. docs/protocol.md explains it. */
#ifndef DEVLOG_JOURNAL_LAUNCHES_H
#define DEVLOG_JOURNAL_LAUNCHES_H

#include "context/context.h"

/* Gives a new context its journal, before any other thread knows of the context. */
bool launches_attach(struct context *context, bool is_light, struct problem *problem);

/* Asks the driver which streams' last launches have finished. It waits for no kernel, and does nothing for the host.
 * Returns how many nanoseconds the watcher may let pass before it asks again. */
int64_t launches_poll(struct context *context);

/* The same for a program's own query, which may come in a tight loop. It polls only as often as is cheap. */
void launches_poll_if_cheap(struct context *context);

/* Call these around the end of a context, whose events go with it. Any thread's wait polls every context, so the first
 * waits for polls that are under way, and until the second no other begins. */
void launches_pause_polls(void);
void launches_resume_polls(void);

/* Whether some launch is not known to have finished. It makes no CUDA call. */
bool launches_in_flight(const struct context *context);

/* Whether the driver has called every launch of the context with this id finished, rightly or not. It is false for a
 * light journal, and without the wrappers. It makes no CUDA call. */
bool launches_have_all_ended(unsigned long long context_id);

/* Puts the time on the launches that have finished since the last call, and returns whether there were any. Only the
 * drain thread calls this. It takes no lock, and makes no CUDA call. */
bool launches_note_finished(struct context *context, int64_t wall_ns);

/* Whether a graph holds addresses in this context's ring. */
bool launches_serve_graphs(struct context *context);

/* A light journal knows that work is in flight only while the program waits for it. Call these around such a wait. The
 * first returns what the second takes. */
struct context *launches_begin_wait(void);
void launches_end_wait(struct context *context);

#endif
