/* The post-mortem: what happened to some processes, conclusion first.
 *
 * Open a report, include processes, feed it their entries, and render it as often as you like. It belongs to the
 * thread that owns the rings' views. Rendering sees `alive` and the tables as they were last read: it refreshes
 * nothing. Text has no colour, and every line ends in a newline. If memory runs out, rendering sets the buffer's
 * `failed`. */
#ifndef DEVLOG_REPORT_REPORT_H
#define DEVLOG_REPORT_REPORT_H

#include "base/buffer.h"
#include "process/process.h"
#include "ring/entry.h"

struct report;

/* NULL if memory ran out. */
struct report *report_open(void);
void report_close(struct report *report);

/* Call it before or after feeding; a repeat changes nothing. The process, and every ring that was fed, must stay at its
 * address until the last rendering. The process may gain rings meanwhile. */
void report_include(struct report *report, struct process *process);

/* Takes an entry or a loss, unfiltered. Each ring's come in order, and rings may be mixed. Memory stays flat. */
void report_feed(struct report *report, const struct entry *entry);

/* Includes a process, and feeds all that its rings hold now. For a process that is fed in no other way. */
void report_read(struct report *report, struct process *process);

/* `now_ns` is UTC, and dates what live processes are doing. */
void report_add_text(struct buffer *buffer, struct report *report, int64_t now_ns);

/* One object, and a newline. */
void report_add_json(struct buffer *buffer, struct report *report, int64_t now_ns);

/* A screen for `devlog top`: at most `height` lines of at most `width` columns, where 0 is no limit. Rates are those
 * since an earlier snapshot, or at first the averages over what was fed. */
void report_add_snapshot(struct buffer *buffer, struct report *report, int64_t now_ns, unsigned width, unsigned height);

/* Whether anything went wrong: an error, a failure, a refused launch, a kernel left running, a kill, or an exit status
 * other than 0. It needs the tables, and no entries. */
bool report_is_due(struct process *process);

/* For the library: reads the entries of a process's ring files, and adds the text of its report. */
void report_add_process(struct buffer *buffer, struct process *process);

/* The same, under a first line which says that nothing has moved for so long. */
void report_add_stall(struct buffer *buffer, struct process *process, int64_t still_ns);

/* An error in plain words, such as "illegal memory access". */
const char *report_error_name(uint32_t code);

#endif
