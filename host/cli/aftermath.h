/* What `devlog run` does once its command has ended: it reports, or it tidies up. */
#ifndef DEVLOG_CLI_AFTERMATH_H
#define DEVLOG_CLI_AFTERMATH_H

#include "cli/job.h"
#include "cli/shelf.h"

#include <sys/types.h>

/* `child` was the command, and `signal` killed it unless that is 0. This withdraws the job's sign. */
void aftermath_settle(struct shelf *shelf, const struct job *job, pid_t child, int signal);

#endif
