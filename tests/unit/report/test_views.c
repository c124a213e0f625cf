/* The shape of the output: one screen, escaped text, groups of ranks, and the snapshot. */
#include "scene.h"

#define RANKS 4

static void fill(struct scene *scene, const char *text) {
    for (uint32_t i = 0; i < 20; ++i) {
        scene_launch(scene, text, i);
        scene_launch(scene, text, i);
        scene_fail(scene, scene_site(scene, DEVLOG_SITE_EXPECT, text, i, text), 0, 4);
        scene_tally(scene, scene_site(scene, DEVLOG_SITE_PROGRESS, text, i, text), 1, 2);
        scene_mark(scene, scene_site(scene, DEVLOG_SITE_MARK, text, i, text), (struct scene_warp){1, i, 0, 0, true, 0});
        scene_feed(scene, scene_site(scene, DEVLOG_SITE_LOG, text, i, text), 0, 2000, &i);
    }
    strncpy(scene->host->identity.command, text, sizeof scene->host->identity.command - 1);
    scene_fault(scene, 702);
}

static size_t longest_line(const char *text) {
    size_t longest = 0;
    for (size_t length = 0; *text != '\0'; ++text) {
        length = *text == '\n' ? 0 : length + (((unsigned char)*text & 0xc0U) != 0x80U);
        longest = length > longest ? length : longest;
    }
    return longest;
}

static void a_crowded_report_fits_one_screen(void **state) {
    char name[1000] = {0};
    memset(name, 'x', sizeof name - 1);
    fill(*state, name);
    const char *text = scene_text(*state);
    assert_in_range(count_lines(text), 15, 24);
    assert_in_range(longest_line(text), 80, 160);
    assert_says(text, "xxx...");
    assert_says(text, " more that failed\n");
    assert_says(text, "may be missing.\n");
    assert_says(scene_json(*state), name);
}

static void users_text_stays_text(void **state) {
    fill(*state, "a\x1b[2J\nFAILED \"\xff");
    for (int view = 0; view < 3; ++view) {
        const char *text = view == 0   ? scene_text(*state)
                           : view == 1 ? scene_json(*state)
                                       : scene_snapshot(*state, 0, 0, 0);
        assert_says(text, "[2J");
        assert_omits(text, "\x1b");
        assert_omits(text, "\xff");
        assert_omits(text, "\nFAILED");
    }
    assert_int_equal(count_lines(scene_json(*state)), 1);
}

static void a_snapshot_keeps_to_its_size(void **state) {
    fill(*state, "h\xc3\xa9llo, a name that is rather longer than a narrow terminal");
    for (unsigned width = 1; width < 130; width += 16)
        for (unsigned height = 1; height < 70; height += 11) {
            const char *text = scene_snapshot(*state, SCENE_END_MS, width, height);
            assert_in_range(count_lines(text), 1, height);
            assert_in_range(longest_line(text), 1, width);
        }
}

static void a_snapshot_shows_what_is_moving(void **state) {
    struct scene *scene = *state;
    scene->process.alive = true;
    scene_launch(scene, "solve()", 0);
    scene_launch(scene, "next()", 0);
    scene_tally(scene, scene_site(scene, DEVLOG_SITE_PROGRESS, "solve", 20, "rows"), 250, 1000);
    scene_mark(scene, scene_site(scene, DEVLOG_SITE_MARK, "solve", 38, "task %d"),
               (struct scene_warp){1, 0, 0, 6, true, 2000});
    const struct site *site = scene_site(scene, DEVLOG_SITE_LOG, "solve", 41, "at %d");
    for (uint32_t i = 0; i < 80; ++i)
        scene_feed(scene, site, 1, 2000, &i);
    const char *text = scene_snapshot(scene, 10000, 100, 24);
    assert_says(text, "RUNNING  last moved 8.0 s ago, pid 4121  ./app\n80 records, 10 records/s, 0 lost\n");
    assert_says(text, "1 in flight, 1 queued, 0 finished\n  launch 1  solve()");
    assert_says(text, "25%");
    assert_says(text, "inside scatter.cu:38 \"task 6\"");
    for (uint32_t i = 0; i < 600; ++i)
        scene_feed(scene, site, 1, 11000, &i);
    assert_says(scene_snapshot(scene, 12000, 100, 24), "680 records, 300 records/s");
}

/* Each rank is killed inside the mark at its line, with its value. The ranks are included backwards. */
static void report_on_ranks(struct scene *scene, const uint32_t lines[RANKS], const uint32_t values[RANKS],
                            const char *overview, const char *groups) {
    report_close(scene->report);
    scene->report = report_open();
    void *ranks[RANKS];
    for (int32_t rank = RANKS - 1; rank >= 0; --rank) {
        assert_int_equal(scene_set_up(&ranks[rank]), 0);
        struct scene *member = ranks[rank];
        member->host->identity.rank = rank;
        member->host->identity.pid = 100 + rank;
        member->exit->signal = 6;
        scene_mark(member, scene_site(member, DEVLOG_SITE_MARK, "step", lines[rank], "step %d"),
                   (struct scene_warp){1, 0, 0, values[rank], true, 2000 + rank});
        report_include(scene->report, &member->process);
        report_include(scene->report, &member->process);
    }
    assert_says(scene_text(scene), overview);
    assert_says(scene_json(scene), groups);
    for (size_t rank = 0; rank < RANKS; ++rank)
        scene_tear_down(&ranks[rank]);
}

static void the_rank_that_is_a_step_behind_comes_first(void **state) {
    report_on_ranks(*state, (uint32_t[]){38, 38, 38, 38}, (uint32_t[]){8, 8, 7, 8},
                    "KILLED  4 of 4 processes; rank 2 differs from the rest\n"
                    "  rank 2: killed by SIGABRT (signal 6), inside scatter.cu:38 \"step 7\"\n"
                    "  ranks 0, 1, 3: killed by SIGABRT (signal 6), inside scatter.cu:38 \"step 8\"\n\n"
                    "KILLED  by SIGABRT (signal 6), pid 102, rank 2\n",
                    "\"groups\":[{\"ranks\":[2],\"pids\":[102],");
}

static void values_that_all_differ_do_not_split_the_ranks(void **state) {
    report_on_ranks(*state, (uint32_t[]){38, 38, 38, 20}, (uint32_t[]){0, 1, 2, 3},
                    "  rank 3: killed by SIGABRT (signal 6), inside scatter.cu:20\n  ranks 0-2: ",
                    "{\"ranks\":[0,1,2],\"pids\":[100,101,102],");
}

static void wide_symbols_take_two_columns(void **state) {
    struct scene *scene = *state;
    strcpy(scene->host->identity.command, "\u2705\u2705\u2705\u2705\u2705\u2705\u2705\u2705");
    scene_exit(scene, 0);
    assert_string_equal(scene_snapshot(scene, 0, 42, 1), "EXITED  with status 0, pid 4121  \u2705\u2705\u2705...\n");
}

static void a_dead_gpu_adds_nothing_to_the_rate(void **state) {
    struct scene *scene = *state;
    scene->process.alive = true;
    const struct site *site = scene_site(scene, DEVLOG_SITE_LOG, "solve", 41, "at %d");
    for (uint32_t i = 0; i < 90; ++i)
        scene_feed(scene, site, 0, 2000, &i);
    scene_fault(scene, 700);
    assert_says(scene_snapshot(scene, 10000, 100, 24), "90 records, 0 records/s");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_crowded_report_fits_one_screen),
        SCENE_TEST(users_text_stays_text),
        SCENE_TEST(a_snapshot_keeps_to_its_size),
        SCENE_TEST(a_snapshot_shows_what_is_moving),
        SCENE_TEST(the_rank_that_is_a_step_behind_comes_first),
        SCENE_TEST(values_that_all_differ_do_not_split_the_ranks),
        SCENE_TEST(wide_symbols_take_two_columns),
        SCENE_TEST(a_dead_gpu_adds_nothing_to_the_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
