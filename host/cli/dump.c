/* devlog dump: prints what is stored. */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/selection.h"

static int print_stored(const struct options *options, struct merge *merge) {
    struct listing *listing = listing_open(options, merge, false);
    if (listing == NULL)
        return STATUS_FAILED;
    const struct entry *entry;
    while ((entry = merge_next(merge)) != NULL && listing_add(listing, entry)) {
    }
    return listing_close(listing);
}

static int dump(const struct options *options) {
    struct selection selection;
    int status = STATUS_FAILED;
    if (selection_open(&selection, options->operands, options->operand_count, SELECT_STORED))
        status = selection_status(&selection, print_stored(options, &selection.merge));
    selection_close(&selection);
    return status;
}

const struct command command_dump = {
    .name = "dump",
    .operands = "[SOURCE...]",
    .most_operands = ANY_NUMBER,
    .options = OPTION_BIT(OPTION_OUTPUT_OR_TRACE) | OPTIONS_FOR_RECORDS,
    .summary = "print what is stored, as text, JSON or a trace",
    .description = "Prints the stored records of live or dead processes, merged by time.\n",
    .examples = "  devlog dump -n 20\n"
                "  devlog dump --file scatter.cu:41 --block 77 --thread 0-31 4121\n"
                "  devlog dump -o json run.dlog | jq .args\n"
                "  devlog dump -o trace rank*.dlog > trace.json\n",
    .run = dump,
};
