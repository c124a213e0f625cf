/* What each of devlog's commands declares. */
#ifndef DEVLOG_CLI_COMMAND_H
#define DEVLOG_CLI_COMMAND_H

#include "cli/options.h"

enum status { STATUS_FINE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_DAMAGED = 3, STATUS_DIFFERENT = 4 };

struct command {
    const char *name;
    const char *operands; /* The operands as the usage line shows them. */
    size_t least_operands;
    size_t most_operands;
    bool options_first; /* What follows the first operand belongs to another program. */
    unsigned options;   /* OPTION_BIT(name) is set for each option that the command takes. */
    const char *summary;
    const char *description;
    const char *examples;
    int (*run)(const struct options *options); /* Returns the exit status. */
};

#define ANY_NUMBER SIZE_MAX

extern const struct command command_run, command_tail, command_top, command_dump, command_stats, command_diff,
    command_report, command_inspect, command_set, command_save, command_ls, command_clean, command_flags;

#endif
