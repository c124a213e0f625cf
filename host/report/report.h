/* The post-mortem: what happened to some processes, conclusion first.
 *
 * Open a report, include processes, feed it their entries, and render it as often as you like. A report belongs to
 * the thread that owns the rings, and takes no lock. Rendering refreshes nothing, so it sees each process's liveness
 * and tables as they were last read. Text has no colour, and every line ends in a newline. If memory runs out,
 * rendering sets the buffer's `failed`. */
#ifndef DEVLOG_REPORT_REPORT_H
#define DEVLOG_REPORT_REPORT_H

#include "base/buffer.h"
#include "process/process.h"
#include "ring/entry.h"

struct report;

/* Returns an empty report, or NULL if memory ran out. */
struct report *report_open(void);
void report_close(struct report *report);

/* Adds a process to the report, before or after its entries are fed. A repeat changes nothing. The process, and every
 * ring that was fed, must stay at its address until the last rendering. The process may gain rings meanwhile. */
void report_include(struct report *report, struct process *process);

/* Leaves a process's details out of the text on several processes, because the user has already seen them. The
 * process still appears in the overview. */
void report_omit_details(struct report *report, const struct process *process);

/* Takes an entry or a loss, which must not have been filtered. One ring's entries must come in order, but rings may be
 * interleaved. The report's memory does not grow with the number of entries. */
void report_feed(struct report *report, const struct entry *entry);

/* Includes a process, and feeds all that its rings hold now. Do not also feed that process with report_feed. */
void report_read(struct report *report, struct process *process);

/* Adds the report as text. `now_ns` is the present in UTC, up to which live processes' durations are counted. */
void report_add_text(struct buffer *buffer, struct report *report, int64_t now_ns);

/* Adds the report as one JSON object and a newline. */
void report_add_json(struct buffer *buffer, struct report *report, int64_t now_ns);

/* Adds a screen for `devlog top`: at most `height` lines of at most `width` columns, where 0 is no limit. Rates are
 * those since an earlier snapshot, or at first the averages over what was fed. */
void report_add_snapshot(struct buffer *buffer, struct report *report, int64_t now_ns, unsigned width, unsigned height);

enum report_need {
    REPORT_NOT_NEEDED,
    REPORT_IF_JOB_FAILED, /* The process's parent ended it while it was idle, which is wrong only if the job failed. */
    REPORT_DUE /* It had an error, a failure, a refused launch, a kernel left running, a kill, or a nonzero status. */
};

/* These say whether a process deserves a report. They read its tables, and none of its entries. */
enum report_need report_need_of(struct process *process);
bool report_is_due(struct process *process);

/* Reads the entries of one process's rings, and adds the text of its report. The library reports on itself this way. */
void report_add_process(struct buffer *buffer, struct process *process);

/* Does as report_add_process, under a first line which says that nothing has moved for `still_ns`. */
void report_add_stall(struct buffer *buffer, struct process *process, int64_t still_ns);

/* Names a CUDA error in plain words, such as "illegal memory access". */
const char *report_error_name(uint32_t code);

#endif
