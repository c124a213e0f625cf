/* devlog report on GPU core dumps that the user already has. */
#ifndef DEVLOG_CLI_CORE_DUMPS_H
#define DEVLOG_CLI_CORE_DUMPS_H

#include "cli/options.h"

/* Whether any operand is a regular file that starts like a GPU core dump. */
bool core_dumps_named(const struct options *options);

/* Prints the report on the operands, which must all be dumps, and returns the exit status. */
int core_dumps_report(const struct options *options);

#endif
