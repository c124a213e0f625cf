/* devlog inspect: says where every warp of a hung process is. */
#include "cli/command.h"
#include "cli/hangs.h"
#include "cli/reporting.h"
#include "cli/say.h"
#include "cli/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_busy(struct source *source) {
    return source_process(source)->folder_fd >= 0 && hangs_may_be_busy(source_process(source));
}

static int confirm(struct merge *merge, size_t busy_count) {
    struct process_name first = {""};
    for (size_t i = merge->count; i-- > 0;)
        first = is_busy(merge->sources[i]) ? process_name(source_identity(merge->sources[i])) : first;
    const char *others = busy_count > 1 ? " and the others of its job" : "";
    if (!isatty(STDIN_FILENO)) {
        say("inspecting %s%s destroys the CUDA context, and all its work; to go ahead, pass --yes", first.text, others);
        return STATUS_USAGE;
    }
    (void)fprintf(stderr, "Inspecting %s%s destroys the CUDA context, and all its work. Go ahead? [y/N] ", first.text,
                  others);
    char answer[64] = "";
    if (fgets(answer, sizeof answer, stdin) != NULL && strchr("yY", answer[strspn(answer, " ")]) != NULL &&
        answer[strspn(answer, " ")] != '\0')
        return STATUS_FINE;
    say("nothing was inspected; `devlog report` says what is known without that");
    return STATUS_FAILED;
}

/* All are asked before any is waited for, since one that ends could let the others move on. */
static int inspect_busy(struct merge *merge) {
    bool *asked = calloc(merge->count, sizeof *asked);
    struct problem problem = {"there is no memory to inspect anything"};
    int status = asked != NULL ? STATUS_FINE : say_problem(&problem);
    for (size_t i = 0; asked != NULL && i < merge->count; ++i) {
        if (is_busy(merge->sources[i]) && !(asked[i] = hangs_request(source_process(merge->sources[i]), &problem)))
            status = say_problem(&problem);
    }
    for (size_t i = 0; asked != NULL && i < merge->count; ++i) {
        if (asked[i] && !hangs_await(source_process(merge->sources[i]), &problem))
            status = say_problem(&problem);
    }
    free(asked);
    return status;
}

static int inspect_selection(struct selection *selection, const struct options *options) {
    struct merge *merge = &selection->merge;
    size_t busy_count = 0;
    for (size_t i = 0; i < merge->count; ++i)
        busy_count += is_busy(merge->sources[i]);
    if (busy_count == 0) {
        say("no launch is in flight there, so there is nothing to inspect; `devlog report` says what is known");
        return STATUS_FAILED;
    }
    int status = options_have(options, OPTION_YES) ? STATUS_FINE : confirm(merge, busy_count);
    if (status != STATUS_FINE)
        return status;
    status = inspect_busy(merge);
    struct report *report = reporting_read(merge);
    if (report == NULL)
        return STATUS_FAILED;
    const int error = reporting_write(STDOUT_FILENO, report, merge, options->output == OUTPUT_JSON);
    report_close(report);
    return status != STATUS_FINE ? status : output_status(error);
}

static int inspect(const struct options *options) {
    struct selection selection;
    const int status = selection_open(&selection, options->operands, options->operand_count, SELECT_RINGS)
                           ? inspect_selection(&selection, options)
                           : STATUS_FAILED;
    selection_close(&selection);
    return status;
}

const struct command command_inspect = {
    .name = "inspect",
    .operands = "[PID...]",
    .most_operands = ANY_NUMBER,
    .options = OPTION_BIT(OPTION_OUTPUT) | OPTION_BIT(OPTION_YES),
    .summary = "say where every warp of a hung process is",
    .description = "Reads the GPU's state, and prints the report with the line that each warp is at.\n"
                   "That destroys the process's CUDA context, so it asks first. With no PID it takes\n"
                   "the newest process, or all the processes of the newest `devlog run`.\n",
    .examples = "  devlog inspect\n"
                "  devlog inspect --yes -o json 4121\n",
    .run = inspect,
};
