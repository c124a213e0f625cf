/* The options of all commands: their names, their help and their values. */
#include "cli/options.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/command.h"
#include "reader/merge.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_LONG_CODE 256
#define HELP_COLUMN 26
#define DAY_NS (86400 * NS_PER_S)

static const struct option_text {
    char letter;
    const char *name;
    const char *value; /* The help's name for the option's value, or NULL if it takes none. */
    const char *help;
} option_texts[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {'o', "output", "FORMAT", "text (the default) or json"},
    [OPTION_OUTPUT_OR_TRACE] = {'o', "output", "FORMAT", "text (the default), json, or trace for Perfetto"},
    [OPTION_LAST] = {'n', "last", "N", "only the last N stored records that match"},
    [OPTION_LEVEL] = {'l', "level", "LEVEL", "this level and above: debug, info, warn or error"},
    [OPTION_FILE] = {0, "file", "NAME[:LINE]", "from this file, and line or range of lines"},
    [OPTION_GREP] = {'g', "grep", "TEXT", "whose message holds this exact text"},
    [OPTION_LAUNCH] = {0, "launch", "RANGE", "from these launches: 20, 20-29 or 20-"},
    [OPTION_BLOCK] = {0, "block", "X[,Y[,Z]]", "from these blocks; each index may be a range"},
    [OPTION_THREAD] = {0, "thread", "X[,Y[,Z]]", "from these threads; each index may be a range"},
    [OPTION_SINCE] = {'S', "since", "TIME", "from then on: 12:00:03, 2026-03-01T12:00Z, 5min"},
    [OPTION_UNTIL] = {'U', "until", "TIME", "up to then"},
    [OPTION_COLOR] = {0, "color", "WHEN", "auto (the default), always or never"},
    [OPTION_RTOL] = {0, "rtol", "FRACTION", "let floating values differ by this fraction"},
    [OPTION_ATOL] = {0, "atol", "AMOUNT", "let floating values differ by this amount more"},
    [OPTION_COMMON] = {0, "common", NULL, "leave out statements that only one run logged"},
    [OPTION_LAUNCHES] = {0, "launches", NULL, "also print launches, with their callers"},
    [OPTION_FOLLOW] = {'f', "follow", NULL, "changes nothing, as tail always follows"},
    [OPTION_CFLAGS] = {0, "cflags", NULL, "the flags for compiling"},
    [OPTION_LIBS] = {0, "libs", NULL, "the flags for linking"},
    [OPTION_LIGHT] = {0, "light", NULL, "cheaper, for production; a fault ends the process"},
    [OPTION_NO_INSPECT] = {0, "no-inspect", NULL, "don't read the GPU's state at a fault"},
    [OPTION_STRICT] = {0, "strict", NULL, "exit with 1, not 0, after a fault or a failed check"},
    [OPTION_TIMEOUT] = {0, "timeout", "TIME", "if a kernel is stuck this long, report it and stop"},
    [OPTION_YES] = {'y', "yes", NULL, "don't ask before destroying the CUDA context"},
    [OPTION_HELP] = {'h', "help", NULL, "show this help"},
};

static bool takes(const struct command *command, size_t name) {
    return name == OPTION_HELP || (command->options & OPTION_BIT(name)) != 0;
}

void options_add_help(struct buffer *buffer, const struct command *command) {
    for (size_t name = 0; name < OPTION_COUNT; name++) {
        const struct option_text *text = &option_texts[name];
        if (!takes(command, name))
            continue;
        char words[64];
        (void)snprintf(words, sizeof words, "    --%s %s", text->name, text->value != NULL ? text->value : "");
        if (text->letter != 0)
            memcpy(words, (char[]){'-', text->letter, ','}, 3);
        buffer_printf(buffer, "  %-*s%s\n", HELP_COLUMN, words, text->help);
    }
}

static bool read_range(const char *text, struct filter_range *range, struct problem *problem) {
    range->given = true;
    return parse_range(text, &range->first, &range->last, problem);
}

/* Reads a block's or thread's index. Brackets are allowed, so that an index can be pasted from the output. */
static bool read_index(const char *text, struct filter_range ranges[3], struct problem *problem) {
    memset(ranges, 0, 3 * sizeof *ranges);
    text += strspn(text, " ([");
    for (size_t axis = 0; axis < 3; axis++) {
        char part[64];
        const size_t bytes = strcspn(text, ",)]");
        if (bytes >= sizeof part)
            break;
        (void)snprintf(part, sizeof part, "%.*s", (int)bytes, text);
        if (!read_range(part, &ranges[axis], problem))
            return false;
        text += bytes;
        if (text[strspn(text, " )]")] == '\0')
            return true;
        if (*text++ != ',')
            break;
    }
    return problem_set(problem, "expected X, X,Y or X,Y,Z, where each is a number or a range such as 0-31");
}

static bool read_place(const char *text, struct filter *filter, struct problem *problem) {
    while (strncmp(text, "./", 2) == 0)
        text += 2;
    const char *colon = strrchr(text, ':');
    filter->file = text;
    filter->file_bytes = colon != NULL ? (size_t)(colon - text) : strlen(text);
    filter->line.given = false;
    if (filter->file_bytes == 0)
        return problem_set(problem, "expected a file's name, such as scatter.cu or scatter.cu:41");
    return colon == NULL || read_range(colon + 1, &filter->line, problem);
}

static bool read_count(const char *text, uint64_t *count, struct problem *problem) {
    uint64_t last = 0;
    if (!parse_range(text, count, &last, problem) || last != *count)
        return problem_set(problem, "expected a number of records, such as 100");
    return true;
}

/* Reads a number such as 0.001 or 1e-3. A fraction may also be written as 0.1%. */
static bool read_tolerance(const char *text, bool is_fraction, double *tolerance, struct problem *problem) {
    char *end;
    *tolerance = strtod(text, &end);
    const bool is_number = end != text && isfinite(*tolerance) && *tolerance >= 0;
    end += strspn(end, " \t");
    if (is_fraction && *end == '%') {
        *tolerance /= 100;
        end += 1 + strspn(end + 1, " \t");
    }
    return (is_number && *end == '\0') ||
           problem_set(problem, "expected a number that is not negative, such as 0.001 or 1e-3");
}

static bool read_value(enum option_name name, const char *text, struct options *options, struct problem *problem) {
    struct filter *filter = &options->filter;
    size_t choice = 0;
    devlog_level level = DEVLOG_LEVEL_DEFAULT;
    bool fine = true;
    switch (name) {
    case OPTION_OUTPUT:
    case OPTION_OUTPUT_OR_TRACE:
        fine = parse_choice(text, (const char *const[]){"text", "json", name == OPTION_OUTPUT ? NULL : "trace", NULL},
                            &choice, problem);
        options->output = (enum output_format)choice;
        return fine;
    case OPTION_COLOR:
        fine = parse_choice(text, (const char *const[]){"auto", "always", "never", NULL}, &choice, problem);
        options->color = (enum color_choice)choice;
        return fine;
    case OPTION_LEVEL:
        fine = parse_level(text, &level, problem);
        filter->level = level;
        return fine;
    case OPTION_LAST:
        return read_count(text, &options->last, problem);
    case OPTION_FILE:
        return read_place(text, filter, problem);
    case OPTION_GREP:
        filter->text = text;
        return true;
    case OPTION_LAUNCH:
        return read_range(text, &filter->launch, problem);
    case OPTION_BLOCK:
        return read_index(text, filter->block, problem);
    case OPTION_THREAD:
        return read_index(text, filter->thread, problem);
    case OPTION_RTOL:
        return read_tolerance(text, true, &options->relative_tolerance, problem);
    case OPTION_ATOL:
        return read_tolerance(text, false, &options->absolute_tolerance, problem);
    case OPTION_TIMEOUT:
        return parse_duration(text, &options->timeout_ns, problem);
    case OPTION_SINCE:
        return parse_time(text, &options->since, problem);
    case OPTION_UNTIL:
        return parse_time(text, &options->until, problem);
    default:
        return true;
    }
}

static int code_of(size_t name) {
    return option_texts[name].letter != 0 ? option_texts[name].letter : FIRST_LONG_CODE + (int)name;
}

static void describe_to_getopt(const struct command *command, char *letters, struct option *longs) {
    letters = stpcpy(letters, command->options_first ? "+:" : ":");
    for (size_t name = 0; name < OPTION_COUNT; name++) {
        const struct option_text *text = &option_texts[name];
        if (!takes(command, name))
            continue;
        *longs++ = (struct option){text->name, text->value != NULL, NULL, code_of(name)};
        if (text->letter != 0)
            *letters++ = text->letter;
        if (text->letter != 0 && text->value != NULL)
            *letters++ = ':';
    }
}

/* As in ls and grep, a bare --color means always. */
static void spell_out_color(int count, char **words) {
    static char always[] = "--color=always";
    struct problem ignored;
    struct options scratch;
    for (int i = 1; i < count && strcmp(words[i], "--") != 0; i++)
        if (strcmp(words[i], "--color") == 0 && strcmp(words[i - 1], "--grep") != 0 &&
            strcmp(words[i - 1], "-g") != 0 &&
            (i + 1 == count || !read_value(OPTION_COLOR, words[i + 1], &scratch, &ignored)))
            words[i] = always;
}

static bool check_operands(const struct command *command, const struct options *options, struct problem *problem) {
    if (options_have(options, OPTION_HELP))
        return true;
    if (options->operand_count < command->least_operands)
        return problem_set(problem, "%s needs %s", command->name, command->operands);
    if (options->operand_count > command->most_operands)
        return problem_set(problem, "%s didn't expect \"%s\"", command->name,
                           options->operands[command->most_operands]);
    return true;
}

bool options_parse(const struct command *command, int count, char **words, struct options *options,
                   struct problem *problem) {
    char letters[2 * OPTION_COUNT + 3] = "";
    struct option longs[OPTION_COUNT + 1] = {{0}};
    describe_to_getopt(command, letters, longs);
    if (takes(command, OPTION_COLOR))
        spell_out_color(count, words);
    *options = (struct options){.filter = FILTER_ALL};

    for (int code; (code = getopt_long(count, words, letters, longs, NULL)) != -1;) {
        if (code == ':')
            return problem_set(problem, "%s needs a value", words[optind - 1]);
        if (code == '?' && optopt != 0 && optopt < FIRST_LONG_CODE && strncmp(words[optind - 1], "--", 2) != 0)
            return problem_set(problem, "%s has no option -%c", command->name, optopt);
        if (code == '?')
            return problem_set(problem, "%s has no option %s", command->name, words[optind - 1]);
        size_t name = 0;
        while (!takes(command, name) || code_of(name) != code)
            name++;
        options->given |= OPTION_BIT(name);
        struct problem cause;
        if (!read_value((enum option_name)name, optarg, options, &cause))
            return problem_set(problem, "--%s \"%s\": %s", option_texts[name].name, optarg, cause.text);
    }
    options->operands = words + optind;
    options->operand_count = (size_t)(count - optind);
    return check_operands(command, options, problem);
}

struct filter options_filter(const struct options *options, const struct merge *merge) {
    struct filter filter = options->filter;
    /* A stored time that is later than this is damaged, and ignored. */
    const int64_t latest_ns = clock_wall_ns() + DAY_NS;
    int64_t first_ns = latest_ns, last_ns = 0;
    for (size_t i = 0; i < merge->count; i++) {
        const struct process *process = source_process(merge->sources[i]);
        if (process->ring_count == 0)
            continue;
        const struct ring *ring = process->rings[0];
        const int64_t times_ns[] = {ring->identity.process_start_ns,
                                    process->alive ? clock_wall_ns() : ring->header->state.alive_ns};
        for (size_t t = 0; t < 2; t++) {
            if (times_ns[t] <= 0 || times_ns[t] > latest_ns)
                continue;
            first_ns = times_ns[t] < first_ns ? times_ns[t] : first_ns;
            last_ns = times_ns[t] > last_ns ? times_ns[t] : last_ns;
        }
    }
    if (options_have(options, OPTION_SINCE))
        filter.since_ns = typed_time_resolve(&options->since, first_ns, last_ns);
    if (options_have(options, OPTION_UNTIL))
        filter.until_ns = typed_time_resolve(&options->until, first_ns, last_ns) + options->until.span_ns;
    return filter;
}
