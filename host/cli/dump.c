/* devlog dump: prints what is stored. */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/selection.h"

/* Opens the same sources again. Those that nobody named are opened by their paths, so that the choice is made once. */
static bool add_launches(struct listing *listing, const struct options *options, const struct merge *merge) {
    struct buffer paths = {0};
    for (size_t i = 0; options->operand_count == 0 && i < merge->count; i++) {
        const char *path = source_process(merge->sources[i])->path;
        buffer_add(&paths, (const void *)&path, sizeof path);
    }
    struct selection again;
    const bool added = selection_open(&again, paths.size > 0 ? ITEMS(char *, paths) : options->operands,
                                      options->operand_count + ITEM_COUNT(char *, paths), SELECT_STORED) &&
                       listing_add_launches(listing, &again.merge, options);
    selection_close(&again);
    buffer_free(&paths);
    return added;
}

static int print_stored(const struct options *options, struct merge *merge) {
    struct listing *listing = listing_open(options, merge, false);
    if (listing == NULL)
        return STATUS_FAILED;
    if (options_have(options, OPTION_LAUNCHES) && options->output != OUTPUT_TRACE &&
        !add_launches(listing, options, merge)) {
        listing_close(listing);
        return STATUS_FAILED;
    }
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
    .options = OPTION_BIT(OPTION_OUTPUT_OR_TRACE) | OPTIONS_FOR_RECORDS | OPTION_BIT(OPTION_LAUNCHES),
    .summary = "print what is stored, as text, JSON or a trace",
    .description = "Prints the stored records of live or dead processes, merged by time.\n",
    .examples = "  devlog dump -n 20\n"
                "  devlog dump --file scatter.cu:41 --block 77 --thread 0-31 4121\n"
                "  devlog dump -o json run.dlog | jq .args\n"
                "  devlog dump -o trace rank*.dlog > trace.json\n",
    .run = dump,
};
