/* Prints the last records of a child that its parent ended before its drain thread had printed them. */
#ifndef DEVLOG_CLI_LEFTOVERS_H
#define DEVLOG_CLI_LEFTOVERS_H

#include "process/process.h"

/* Whether printing makes the dead process's output whole. It doesn't if an output had failed, or if the process was
 * writing an archive, which is then cut short. */
bool leftovers_can_be_printed(const struct process *process);

/* Writes on stderr the records that the dead process never drained, in the format that DEVLOG_OUTPUT asks for. */
void leftovers_print(struct process *process);

#endif
