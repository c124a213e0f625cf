/* What `devlog run` does once its command has ended: it reports, or it tidies up. */
#ifndef DEVLOG_CLI_RUN_EXIT_H
#define DEVLOG_CLI_RUN_EXIT_H

#include "cli/job.h"
#include "cli/process_list.h"

#include <sys/types.h>

/* `child` was the command, and `signal` killed it unless that is 0. This withdraws the job's sign. */
void run_exit_report(struct process_list *list, const struct job *job, pid_t child, int signal);

#endif
