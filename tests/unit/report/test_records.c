/* What a report makes of the entries that it is fed: last records, progress and losses. */
#include "scene.h"

static const struct site *log_site(struct scene *scene) {
    return scene_site(scene, DEVLOG_SITE_LOG, "scatter", 41, "storing at %d.");
}

static void the_dead_launchs_records_outlast_other_streams(void **state) {
    struct scene *scene = *state;
    const struct site *site = log_site(scene);
    scene_launch(scene, "scatter()", 0);
    for (uint32_t i = 0; i < 20; ++i)
        scene_feed(scene, site, 1, 2000, &i);
    for (uint32_t i = 1000; i < 1050; ++i) {
        struct ring_launch *other = scene_launch(scene, "chatter()", 1);
        scene_finish(scene, other, 3000);
        scene_feed(scene, site, other->number, 3000, &i);
    }
    scene_feed(scene, scene_site(scene, DEVLOG_SITE_EXPECT, "scatter", 50, "failure %d"), 1, 3000, (uint32_t[]){1});
    const char *text = scene_text(scene);
    assert_says(text, "Last records from it\n");
    assert_says(text, "storing at 19.");
    assert_true(strstr(text, "storing at 18.") < strstr(text, "storing at 19."));
    assert_omits(text, "storing at 1049.");
    assert_omits(text, "failure 1");
}

static void an_earlier_launchs_records_are_not_passed_off_as_the_dead_ones(void **state) {
    struct scene *scene = *state;
    scene_finish(scene, scene_launch(scene, "scatter()", 0), 2000);
    scene_feed(scene, log_site(scene), 1, 1500, (uint32_t[]){7});
    scene_launch(scene, "silent()", 0);
    assert_says(scene_text(scene), "Last records, which may be from other launches\n");
    assert_says(scene_text(scene), "storing at 7.");
}

static void progress_is_the_further_of_the_site_and_the_records(void **state) {
    struct scene *scene = *state;
    const struct site *bar = scene_site(scene, DEVLOG_SITE_PROGRESS, "scatter", 20, "rows");
    scene_tally(scene, bar, 300, 1000);
    assert_says(scene_text(scene), "Progress  rows  300 of 1000 (30%)\n");
    scene_feed(scene, bar, 0, 2000, (uint32_t[]){1000, 0, 1000, 0, 0});
    scene_feed(scene, bar, 0, 2001, (uint32_t[]){996, 0, 1000, 0, 0});
    assert_says(scene_text(scene), "1000 of 1000 (100%)\n");
    assert_omits(scene_text(scene), "Last records");
    scene_tally(scene, bar, UINT64_C(2) << DEVLOG_ROUND_SHIFT | 4, 1000);
    assert_says(scene_text(scene), "4 of 1000 (0%), after 2 full rounds\n");
    assert_says(scene_json(scene), "{\"label\":\"rows\",\"done\":4,\"total\":1000,\"round\":2}");

    scene_feed(scene, bar, 0, 2002, (uint32_t[]){1, 0, 1000, 0, 0x7000});
    scene_feed(scene, bar, 0, 2003, (uint32_t[]){2, 0, 1000, 0, 0xe000});
    scene_feed(scene, bar, 0, 2004, (uint32_t[]){70, 0, 1000, 0, 3}); /* The round has wrapped. */
    assert_says(scene_text(scene), "70 of 1000");
}

static void delivered_records_are_not_lost_when_overwritten(void **state) {
    struct scene *scene = *state;
    scene_gap(scene, 500);
    scene_feed(scene, log_site(scene), 0, 2000, (uint32_t[]){1});
    scene->state->delivered = 501;
    scene_exit(scene, 0);
    assert_says(scene_text(scene), "Nothing was lost. 500 older records were delivered, and since overwritten.\n");
    scene->state->delivered = 471;
    scene->state->lost = 30;
    assert_says(scene_text(scene), "\n30 records were lost (a larger DEVLOG_RING_SIZE holds more). 470 older");
    assert_says(scene_json(scene), "\"lost\":30,\"lost_exact\":true,\"records\":471,\"overwritten\":470");
}

static void records_that_no_output_took_are_not_called_delivered(void **state) {
    struct scene *scene = *state;
    scene_gap(scene, 500);
    scene_feed(scene, log_site(scene), 0, 2000, (uint32_t[]){1});
    scene->state->delivered = 501;
    scene->state->undelivered = 1;
    scene_exit(scene, 0);
    assert_says(scene_text(scene), "\n1 record reached no output, because every output had failed.");
    assert_says(scene_text(scene), "\n500 older records were delivered");
    assert_omits(scene_text(scene), "lost");
    scene->state->undelivered = 401;
    assert_says(scene_text(scene), "\n400 records were lost (a larger DEVLOG_RING_SIZE holds more). 100 older");
    assert_says(scene_json(scene),
                "\"lost\":400,\"lost_exact\":true,\"records\":101,\"overwritten\":100,\"undelivered\":401");
    assert_says(scene_snapshot(scene, SCENE_END_MS, 0, 0), "400 lost, 401 reached no output");
}

static void assert_doubts_the_last_record(struct scene *scene) {
    assert_says(scene_text(scene), "a record that was being written may be missing");
    assert_omits(scene_text(scene), "Nothing was lost");
    assert_says(scene_json(scene), "\"lost_exact\":false");
}

static void threads_that_were_cut_short_may_have_lost_a_record(void **state) {
    struct scene *scene = *state;
    assert_doubts_the_last_record(scene); /* The process was killed. */
    scene_exit(scene, 0);
    scene->state->ending = RING_OPEN; /* It left through _exit, without waiting for its kernels. */
    assert_doubts_the_last_record(scene);
    scene->state->ending = RING_UNSETTLED;
    assert_doubts_the_last_record(scene);
    scene->state->ending = RING_SETTLED;
    assert_says(scene_text(scene), "Nothing was lost.");
    scene_fault(scene, 700);
    assert_doubts_the_last_record(scene);
}

static void gaps_that_the_drain_never_reached_are_a_lower_bound(void **state) {
    struct scene *scene = *state;
    const struct site *site = log_site(scene);
    scene->state->delivered = 100;
    scene_gap(scene, 100);
    scene_feed(scene, site, 0, 2000, (uint32_t[]){1});
    scene_gap(scene, 7);
    assert_says(scene_text(scene), "At least 7 records were lost");
    assert_says(scene_json(scene), "\"lost\":7,\"lost_exact\":false");
    scene->process.alive = true;
    assert_says(scene_text(scene), "7 records were overwritten ahead of the live stream");
}

static void any_number_of_gaps_is_counted(void **state) {
    const struct site *site = log_site(*state);
    for (uint32_t i = 0; i < 20000; ++i) {
        scene_gap(*state, 3);
        scene_feed(*state, site, 0, 2000, &i);
    }
    assert_says(scene_json(*state), "\"lost\":60000,\"lost_exact\":false,\"records\":20000");
}

static void what_damage_took_is_not_blamed_on_the_rings_size(void **state) {
    struct scene *scene = *state;
    scene->process.damaged = true;
    scene->state->delivered = 10;
    scene_gap(scene, 10);
    assert_says(scene_text(scene),
                "\nThe file is damaged or cut short. 10 records that were delivered are not in it.\n");
    scene_gap(scene, 7);
    assert_says(scene_text(scene), "cut short. At least 7 records were lost. 10 records that");
}

static void a_huge_bar_has_the_right_percentage(void **state) {
    const struct site *bar = scene_site(*state, DEVLOG_SITE_PROGRESS, "scatter", 20, "rows");
    scene_feed(*state, bar, 0, 2000, (uint32_t[]){0, 1U << 30, 0, 1U << 31, 0});
    assert_says(scene_text(*state), "(50%)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_dead_launchs_records_outlast_other_streams),
        SCENE_TEST(an_earlier_launchs_records_are_not_passed_off_as_the_dead_ones),
        SCENE_TEST(progress_is_the_further_of_the_site_and_the_records),
        SCENE_TEST(delivered_records_are_not_lost_when_overwritten),
        SCENE_TEST(records_that_no_output_took_are_not_called_delivered),
        SCENE_TEST(threads_that_were_cut_short_may_have_lost_a_record),
        SCENE_TEST(gaps_that_the_drain_never_reached_are_a_lower_bound),
        SCENE_TEST(any_number_of_gaps_is_counted),
        SCENE_TEST(what_damage_took_is_not_blamed_on_the_rings_size),
        SCENE_TEST(a_huge_bar_has_the_right_percentage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
