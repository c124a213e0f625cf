/* The post-mortem: what happened to some processes, conclusion first. */
#ifndef DEVLOG_REPORT_REPORT_H
#define DEVLOG_REPORT_REPORT_H

#include "base/buffer.h"
#include "ring/process.h"

/* For the library: reads the entries of a process's ring files, and adds the text of its report. */
void report_add_process(struct buffer *buffer, struct process *process);

/* The same, under a first line which says that nothing has moved for so long. */
void report_add_stall(struct buffer *buffer, struct process *process, int64_t still_ns);

/* An error in plain words, such as "illegal memory access". */
const char *report_error_name(uint32_t code);

#endif
