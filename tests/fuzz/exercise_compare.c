/* Reads sources as `devlog diff` and `devlog stats` do. */
#include "exercise_compare.h"

#include "compare/diff.h"
#include "compare/stats.h"
#include "exercise.h"

enum comparison { STATS, WITH_ITSELF, WITH_OTHER, WITH_OTHER_LOOSELY, COMPARISONS };

static const struct text_style styles[] = {{.label_device = true}, {.label_process = true}};
static struct buffer text, json;

static void sum_up(struct merge *merge) {
    struct stats *stats = stats_open(merge, &FILTER_ALL);
    REQUIRE(stats != NULL);
    stats_add_text(&text, stats, styles);
    stats_add_json(&json, stats);
    stats_close(stats);
}

static void compare(struct merge merges[2], enum comparison comparison, bool in_files) {
    const struct path folder = maker_path("");
    struct scratch scratch = {.folder = folder.text, .memory_bytes = in_files ? 2048 : 1U << 20};
    const bool loosely = comparison == WITH_OTHER_LOOSELY;
    const struct diff_options options = {
        .filter = FILTER_ALL, .tolerance.relative = loosely ? 0.5 : 0, .common = loosely, .scratch = &scratch};
    struct problem problem;
    struct diff *diff = diff_open(&merges[0], &merges[1], &options, &problem);
    REQUIRE(diff != NULL && (comparison != WITH_ITSELF || diff_verdict(diff) != DIFF_DIFFER));
    diff_add_text(&text, diff, styles);
    diff_add_json(&json, diff);
    diff_close(diff);
}

void exercise_compare(const struct path *a, const struct path *b, uint32_t choices) {
    const enum comparison comparison = choices % COMPARISONS;
    struct merge merges[2] = {{0}};
    text.size = json.size = 0;
    exercise_open(&merges[0], a);
    if (comparison == STATS) {
        sum_up(&merges[0]);
    } else {
        exercise_open(&merges[1], comparison == WITH_ITSELF ? a : b);
        compare(merges, comparison, choices / COMPARISONS % 4 == 0);
    }
    check_text(&text);
    REQUIRE(check_json(&json) == 1);
    merge_close(&merges[0]);
    merge_close(&merges[1]);
}
