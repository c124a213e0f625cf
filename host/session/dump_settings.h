/* The driver's settings for core dumps: the user's own, and devlog's. These calls need a driver that is ready. */
#ifndef DEVLOG_SESSION_DUMP_SETTINGS_H
#define DEVLOG_SESSION_DUMP_SETTINGS_H

#include "base/problem.h"

#include <limits.h>

/* Whether the user, or a debugger or profiler, has a use of their own for core dumps. */
bool dump_settings_are_users(void);
bool dump_settings_belong_to_tool(void);

/* Has the driver write a light dump to `file` at a fault, or when a byte is written to `trigger`, which may be NULL.
 * With `ends_process` it aborts afterwards. Call this before there is a context. The problem is a clause, for a line
 * that begins "not inspected, because". */
bool dump_settings_apply(const char *file, const char *trigger, bool ends_process, struct problem *problem);

/* Puts back what the driver had before that. */
void dump_settings_restore(void);

/* Finds the dump that the user's own settings have made this process write, if it is in a regular file. */
bool dump_settings_find_users_file(char path[PATH_MAX]);

#endif
