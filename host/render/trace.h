/* Chrome trace JSON, for Perfetto. It is written piece by piece: the caller may empty the buffer between calls. */
#ifndef DEVLOG_RENDER_TRACE_H
#define DEVLOG_RENDER_TRACE_H

#include "base/buffer.h"
#include "ring/journal.h"

struct trace;

/* NULL if memory ran out. */
struct trace *trace_begin(struct buffer *buffer);
void trace_add_entry(struct trace *trace, const struct entry *entry);

/* One that never finished is drawn up to the ring's last sign of life. */
void trace_add_launch(struct trace *trace, const struct ring *ring, const struct launch *launch);

/* Ends the JSON, and frees the trace. */
void trace_end(struct trace *trace);

#endif
