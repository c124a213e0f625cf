/* The options of all commands: their names, their help and their values. */
#ifndef DEVLOG_CLI_OPTIONS_H
#define DEVLOG_CLI_OPTIONS_H

#include "cli/parse_time.h"
#include "render/filter.h"

enum option_name {
    OPTION_OUTPUT,
    OPTION_OUTPUT_OR_TRACE,
    OPTION_LAST,
    OPTION_LEVEL,
    OPTION_FILE,
    OPTION_GREP,
    OPTION_LAUNCH,
    OPTION_BLOCK,
    OPTION_THREAD,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_COLOR,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_COMMON,
    OPTION_LAUNCHES,
    OPTION_FOLLOW,
    OPTION_CFLAGS,
    OPTION_LIBS,
    OPTION_LIGHT,
    OPTION_NO_INSPECT,
    OPTION_STRICT,
    OPTION_TIMEOUT,
    OPTION_YES,
    OPTION_HELP,
    OPTION_COUNT
};

#define OPTION_BIT(name) (1U << (name))
#define OPTIONS_FOR_RECORDS (OPTION_BIT(OPTION_COLOR + 1) - OPTION_BIT(OPTION_LAST))
#define OPTIONS_FOR_PLACES (OPTION_BIT(OPTION_THREAD + 1) - OPTION_BIT(OPTION_LEVEL))

enum output_format { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_TRACE };
enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct options {
    unsigned given; /* OPTION_BIT(name) is set for each option that was given. */
    enum output_format output;
    enum color_choice color;
    uint64_t last;
    int64_t timeout_ns;
    double relative_tolerance;
    double absolute_tolerance;
    struct filter filter; /* Its times are not set, since `since` and `until` can depend on the sources. */
    struct typed_time since;
    struct typed_time until;
    size_t operand_count;
    char **operands; /* These point into the arguments of main, and end in NULL. */
};

static inline bool options_have(const struct options *options, enum option_name name) {
    return (options->given & OPTION_BIT(name)) != 0;
}

struct merge;

/* The filter, with --since and --until as instants. A bare time of day takes its day from the merge's processes. */
struct filter options_filter(const struct options *options, const struct merge *merge);

struct command;

/* Reads a command line, whose first word is the command's name. It may reorder `words`, and can be called only once. */
bool options_parse(const struct command *command, int count, char **words, struct options *options,
                   struct problem *problem);

/* Adds a line of help for each option of the command. */
void options_add_help(struct buffer *buffer, const struct command *command);

#endif
