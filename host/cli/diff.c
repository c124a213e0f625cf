/* devlog diff: the first record at which two runs differ. */
#include "compare/diff.h"
#include "cli/command.h"
#include "cli/launch_lines.h"
#include "cli/say.h"
#include "cli/selection.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SORT_MEMORY_BYTES (16U << 20)
#define WARN_ON_DISK_BYTES (UINT64_C(1) << 30)
#define WARN_IN_MEMORY_BYTES (UINT64_C(128) << 20)

static bool is_in_memory(const char *folder) {
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

static void warn_of_files(const struct scratch *scratch) {
    say("the sort's temporary files have passed %" PRIu64 " MiB in %s%s; TMPDIR chooses another folder",
        scratch->warn_bytes >> 20, scratch->folder, is_in_memory(scratch->folder) ? ", which is held in memory" : "");
}

/* /var/tmp is on a disk even where /tmp is in memory. */
static struct scratch choose_scratch(void) {
    const char *folder = getenv("TMPDIR");
    if (folder == NULL || folder[0] == '\0')
        folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    return (struct scratch){.folder = folder,
                            .memory_bytes = SORT_MEMORY_BYTES,
                            .warn_bytes = is_in_memory(folder) ? WARN_IN_MEMORY_BYTES : WARN_ON_DISK_BYTES,
                            .warn = warn_of_files};
}

static int print_diff(const struct options *options, struct merge *a, struct merge *b) {
    static const int statuses[] = {
        [DIFF_AGREE] = STATUS_FINE, [DIFF_DIFFER] = STATUS_DIFFERENT, [DIFF_UNSURE] = STATUS_DAMAGED};
    struct scratch scratch = choose_scratch();
    const struct diff_options settings = {.filter = options->filter,
                                          .tolerance = {options->relative_tolerance, options->absolute_tolerance},
                                          .common = options_have(options, OPTION_COMMON),
                                          .scratch = &scratch,
                                          .pool = pool_create()};
    struct problem problem;
    struct diff *diff = diff_open(a, b, &settings, &problem);
    pool_destroy(settings.pool);
    if (diff == NULL)
        return say_problem(&problem);
    struct buffer out = {0};
    if (options->output == OUTPUT_JSON)
        diff_add_json(&out, diff);
    else
        diff_add_text(&out, diff, (const struct text_style[]){merge_labels(a), merge_labels(b)});
    const int status = output_and_free(&out) == STATUS_FINE ? statuses[diff_verdict(diff)] : STATUS_FAILED;
    diff_close(diff);
    return status;
}

static int compare_runs(const struct options *options) {
    struct selection a, b;
    int status = STATUS_FAILED;
    if (selection_open(&a, options->operands, 1, SELECT_STORED)) {
        if (selection_open(&b, options->operands + 1, 1, SELECT_STORED))
            status = selection_status(&b, selection_status(&a, print_diff(options, &a.merge, &b.merge)));
        selection_close(&b);
    }
    selection_close(&a);
    return status;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "A B",
    .least_operands = 2,
    .most_operands = 2,
    .options = OPTION_BIT(OPTION_OUTPUT) | OPTIONS_FOR_PLACES | OPTION_BIT(OPTION_RTOL) | OPTION_BIT(OPTION_ATOL) |
               OPTION_BIT(OPTION_COMMON),
    .summary = "find the first record at which two runs differ",
    .description = "Matches the records of two runs by launch, statement, thread and occurrence, and\n"
                   "shows the first that differs. The order in which warps ran doesn't matter, and\n"
                   "nor do lines that have shifted. A and B are each an archive, a pid, or a folder\n"
                   "of archives or rings.\n\n"
                   "Exit status: 0 they agree, 4 they differ, 3 records are missing so it can't be\n"
                   "sure, 1 failure, 2 wrong usage.\n",
    .examples = "  DEVLOG_FILE=good.dlog ./good && DEVLOG_FILE=bad.dlog ./bad\n"
                "  devlog diff good.dlog bad.dlog\n"
                "  devlog diff --rtol 1e-3 --atol 1e-5 fp32.dlog fp16.dlog\n"
                "  devlog diff -o json --file attention.cu good/ bad/ | jq .first\n",
    .run = compare_runs,
};
