/* devlog stats: each statement's count, its arguments' ranges, and its spans' times. */
#include "compare/stats.h"
#include "cli/command.h"
#include "cli/launch_lines.h"
#include "cli/say.h"
#include "cli/selection.h"
#include "cli/stale_build.h"

static int print_stats(const struct options *options, struct merge *merge) {
    const struct filter filter = options_filter(options, merge);
    struct stats *stats = stats_open(merge, &filter);
    if (stats == NULL) {
        say("out of memory");
        return STATUS_FAILED;
    }
    struct buffer out = {0};
    const struct text_style labels = merge_labels(merge);
    if (options->output == OUTPUT_JSON)
        stats_add_json(&out, stats);
    else
        stats_add_text(&out, stats, &labels);
    if (stats_records(stats) == 0)
        stale_build_warn(merge);
    stats_close(stats);
    return output_and_free(&out);
}

static int sum_up(const struct options *options) {
    struct selection selection;
    int status = STATUS_FAILED;
    if (selection_open(&selection, options->operands, options->operand_count, SELECT_STORED))
        status = selection_status(&selection, print_stats(options, &selection.merge));
    selection_close(&selection);
    return status;
}

const struct command command_stats = {
    .name = "stats",
    .operands = "[SOURCE...]",
    .most_operands = ANY_NUMBER,
    .options = OPTION_BIT(OPTION_OUTPUT) | OPTIONS_FOR_PLACES | OPTION_BIT(OPTION_SINCE) | OPTION_BIT(OPTION_UNTIL),
    .summary = "sum up each statement's values, NaNs and times",
    .description = "Prints each statement's count, and the range, mean, NaNs and infinities of each\n"
                   "of its arguments. For a span it prints the times, also for each warp of a block.\n",
    .examples = "  devlog stats run.dlog\n"
                "  devlog stats --file attention.cu --launch 100-110 run.dlog\n"
                "  devlog stats -o json run.dlog | jq '.statements[].args'\n",
    .run = sum_up,
};
