/* What `devlog run` does once its command has ended: it reports, or it tidies up. */
#ifndef DEVLOG_CLI_RUN_EXIT_H
#define DEVLOG_CLI_RUN_EXIT_H

#include "cli/job.h"
#include "cli/process_list.h"

#include <sys/types.h>

/* `child` was the command, and `status` is its wait status. This withdraws the job's presence from the ring folder. It
 * may block for 2 s while the job's other processes end, and for as long as another run holds the folder's lock.
 * Returns whether one of this run's processes had a fault, or a failure that nobody took. */
bool run_exit_report(struct process_list *list, const struct job *job, pid_t child, int status);

#endif
