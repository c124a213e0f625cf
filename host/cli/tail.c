/* devlog tail: follows processes live, and ends with their report. */
#include "base/clock.h"
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/reporting.h"
#include "cli/say.h"
#include "cli/selection.h"

#include <unistd.h>

#define IDLE_MS 5
#define ENTRIES_A_TURN 4096U /* After this many entries, tail looks for new rings and for deaths. */

/* Prints entries until the processes have ended. Returns false if the output ended first. */
static bool follow(struct selection *selection, struct listing *listing, struct report *report) {
    const int64_t began_ns = clock_wall_ns();
    for (;;) {
        selection_say_rotation(selection);
        const struct entry *entry = NULL;
        size_t count = 0;
        for (; count < ENTRIES_A_TURN && (entry = merge_next(&selection->merge)) != NULL; count++) {
            report_feed(report, entry);
            /* --last holds entries back until tail has caught up. In a flood it never does, so they are also released
             * at the first record that is newer than tail itself. */
            if ((entry->time_ns > began_ns && !listing_release(listing)) || !listing_add(listing, entry))
                return false;
        }
        if ((entry == NULL && !listing_release(listing)) || !listing_flush(listing))
            return false;
        if (entry == NULL && selection_ended(selection))
            return true;
        if (count == 0 && !output_wait(-1, IDLE_MS))
            return false;
        selection_refresh(selection, RING_HEADER);
    }
}

static int conclude(const struct options *options, struct merge *merge, struct report *report) {
    const struct ring_identity *identity = NULL;
    for (size_t i = 0; i < merge->count; i++) {
        struct process *process = source_process(merge->sources[i]);
        if (process->ring_count == 0)
            continue;
        identity = source_identity(merge->sources[i]);
        if (process->alive || report_is_due(process))
            return output_status(reporting_write(STDOUT_FILENO, report, merge, options->output == OUTPUT_JSON));
    }
    if (merge->count > 1)
        say("all %zu processes ended cleanly", merge->count);
    else if (identity != NULL)
        say("%s ended cleanly", process_name(identity).text);
    return STATUS_FINE;
}

static int print_live(const struct options *options, struct selection *selection) {
    struct report *report = reporting_open();
    if (report == NULL)
        return STATUS_FAILED;
    int status = STATUS_FAILED;
    struct listing *listing = listing_open(options, &selection->merge, true);
    if (listing != NULL) {
        const bool ended = follow(selection, listing, report);
        status = listing_close(listing);
        if (ended && status == STATUS_FINE)
            status = conclude(options, &selection->merge, report);
    }
    report_close(report);
    return status;
}

static int tail(const struct options *options) {
    struct selection selection;
    int status = STATUS_FAILED;
    if (selection_open(&selection, options->operands, options->operand_count, SELECT_FOLLOW))
        status = selection_status(&selection, print_live(options, &selection));
    selection_close(&selection);
    return status;
}

const struct command command_tail = {
    .name = "tail",
    .operands = "[SOURCE...]",
    .most_operands = ANY_NUMBER,
    .options = OPTION_BIT(OPTION_OUTPUT) | OPTIONS_FOR_RECORDS | OPTION_BIT(OPTION_FOLLOW),
    .summary = "follow the log live, like tail -f",
    .description = "Prints what the rings hold, then each new record, and marks any that it missed.\n"
                   "It never slows the program. If no process is running, it waits for one. If the\n"
                   "process fails or is killed, it ends with the report.\n",
    .examples = "  devlog tail\n"
                "  devlog tail -n 10 --level warn 4121\n"
                "  devlog tail -o json --block 0 | jq .message\n",
    .run = tail,
};
