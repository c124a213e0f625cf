/* devlog report: the post-mortem. */
#include "cli/command.h"
#include "cli/core_dumps.h"
#include "cli/reporting.h"
#include "cli/say.h"
#include "cli/selection.h"

#include <unistd.h>

static int print_report(const struct options *options) {
    if (core_dumps_named(options))
        return core_dumps_report(options);
    struct selection selection;
    const bool opened = selection_open(&selection, options->operands, options->operand_count, SELECT_STORED);
    struct report *report = opened ? reporting_read(&selection.merge) : NULL;
    int status = STATUS_FAILED;
    if (report != NULL) {
        const int error = reporting_write(STDOUT_FILENO, report, &selection.merge, options->output == OUTPUT_JSON);
        status = selection_status(&selection, output_status(error));
        report_close(report);
    }
    selection_close(&selection);
    return status;
}

const struct command command_report = {
    .name = "report",
    .operands = "[SOURCE...]",
    .most_operands = ANY_NUMBER,
    .options = OPTION_BIT(OPTION_OUTPUT),
    .summary = "say why a process died, or where it hangs",
    .description = "Says what happened to a process, conclusion first: the error, its line and\n"
                   "thread, the launch, failed checks, the last records and where the warps were.\n"
                   "It also reads a live process, or a GPU core dump. In a job, processes that\n"
                   "agree are grouped.\n",
    .examples = "  devlog report\n"
                "  devlog report 4121\n"
                "  devlog report -o json rank*.dlog | jq .groups\n",
    .run = print_report,
};
