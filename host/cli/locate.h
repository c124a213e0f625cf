/* Finds the libraries and headers that belong to this command, in a build tree or an installed one. */
#ifndef DEVLOG_CLI_LOCATE_H
#define DEVLOG_CLI_LOCATE_H

#include "base/problem.h"

#include <limits.h>

/* Each gives the absolute path of the folder that holds `file`. */
bool locate_library(const char *file, char folder[PATH_MAX], struct problem *problem);
bool locate_header(const char *file, char folder[PATH_MAX], struct problem *problem);

#endif
