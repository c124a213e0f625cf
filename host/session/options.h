/* Makes the settings from the program's options and the environment, which overrides them. */
#ifndef DEVLOG_SESSION_OPTIONS_H
#define DEVLOG_SESSION_OPTIONS_H

#include "base/settings.h"

/* Returns a devlog_status. A bad setting is reported and left at its default, which gives DEVLOG_ERROR_SETTING.
 * With DEVLOG_ERROR_VERSION, `settings` is unusable. */
int options_read(const devlog_options *options, struct settings *settings);

/* Whether those settings will need the driver to be wrapped. It says nothing about bad ones. */
bool options_ask_for_wrappers(const devlog_options *options);

/* Whether writers can apply the filter under those settings. If not, the problem says why. */
bool options_allow_filter(const struct settings *settings, const struct statement_filter *filter,
                          struct problem *problem);

/* What the user should know of how far this process can apply the filter, or "". */
const char *options_filter_caveat(const struct statement_filter *filter);

#endif
