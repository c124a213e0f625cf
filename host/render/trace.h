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

/* Adds a launch's number, state, stream and shape to an open JSON object, with no comma before them. */
void trace_add_launch_fields(struct buffer *buffer, const struct launch *launch);

/* Has a function add more fields to each launch's open object. */
typedef void launch_fields_function(struct buffer *buffer, const struct ring *ring, const struct launch *launch);
void trace_extend_launches(struct trace *trace, launch_fields_function *add_more);

/* Ends the JSON, and frees the trace. */
void trace_end(struct trace *trace);

#endif
