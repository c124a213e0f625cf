/* Warns of a stale build: a user who expects records has run a program that has no statements.
 *
 * Most programs have no statements, and that is fine, so callers warn only where the user asked for records. */
#ifndef DEVLOG_CLI_STALE_BUILD_H
#define DEVLOG_CLI_STALE_BUILD_H

#include "reader/merge.h"

/* Whether DEVLOG_LEVEL, DEVLOG_FILTER or DEVLOG_OUTPUT asks for records. */
bool stale_build_records_are_asked_for(void);

/* Prints the warning on stderr if one of the processes used a GPU, and none had a module with statements. */
void stale_build_warn(struct merge *merge);

#endif
