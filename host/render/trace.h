/* Writes Chrome trace JSON, for Perfetto.
 *
 * A trace belongs to one thread. Each call appends to the caller's buffer, which the caller may empty between calls. If
 * memory runs out, the buffer's `failed` is set. */
#ifndef DEVLOG_RENDER_TRACE_H
#define DEVLOG_RENDER_TRACE_H

#include "base/buffer.h"
#include "ring/journal.h"

struct trace;

/* Returns NULL if memory ran out. The buffer must outlive the trace. */
struct trace *trace_begin(struct buffer *buffer);
void trace_add_entry(struct trace *trace, const struct entry *entry);

/* Launches may come in any order. One that never finished is drawn up to the ring's last sign of life. */
void trace_add_launch(struct trace *trace, const struct ring *ring, const struct launch *launch);

/* Ends the JSON, and frees the trace. */
void trace_end(struct trace *trace);

#endif
