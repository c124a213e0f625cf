/* How a report groups warps by mark, and which it leaves out. */
#include "scene.h"

static const struct site *mark_at(struct scene *scene, const char *function, uint32_t line) {
    return scene_site(scene, DEVLOG_SITE_MARK, function, line, "wait full[%d]");
}

static void warps_are_grouped_by_mark_and_message(void **state) {
    const struct site *site = mark_at(*state, "pipe", 38);
    for (uint32_t block = 0; block < 50; ++block)
        for (uint32_t index = 0; index < 4; ++index) {
            const bool stuck = block == 17 || block == 18 || block == 40;
            scene_mark(*state, site, (struct scene_warp){3, block, index, stuck && index == 3 ? 0 : 1, stuck, 2000});
        }
    assert_says(scene_text(*state),
                "Warps, last seen\n"
                "     3 inside scatter.cu:38 \"wait full[0]\"  blocks 17, 18, 40  warp 3  for 8.0 s\n"
                "     9 inside scatter.cu:38 \"wait full[1]\"  blocks 17, 18, 40  warps 0-2  for 8.0 s\n"
                "   188 past scatter.cu:38 \"wait full[1]\"  blocks 0-16, 19-39, 41-49  warps 0-3\n");
    assert_says(scene_json(*state), "\"line\":38,\"message\":\"wait full[1]\",\"inside\":true,\"warps\":9,"
                                    "\"blocks\":[[17,0,0],[18,0,0],[40,0,0]],\"warp_indices\":[0,1,2],\"seconds\":8.0");
}

static void an_earlier_grid_and_a_moved_warp_are_left_out(void **state) {
    const struct site *site = mark_at(*state, "pipe", 38);
    scene_mark(*state, site, (struct scene_warp){2, 9, 0, 55, false, 1000});
    scene_mark(*state, site, (struct scene_warp){3, 0, 0, 66, false, 1500});
    scene_mark(*state, site, (struct scene_warp){3, 0, 0, 77, true, 2000});
    assert_says(scene_json(*state), "full[77]");
    assert_omits(scene_json(*state), "\"inside\":false");
}

static void a_finished_launchs_marks_are_not_the_dead_ones(void **state) {
    struct scene *scene = *state;
    scene_finish(scene, scene_launch(scene, "pipe()", 0), 1001);
    scene_mark(scene, mark_at(scene, "pipe", 38), (struct scene_warp){1, 0, 0, 55, false, 1001});
    scene_launch(scene, "bad()", 0);
    scene_fault(scene, 700);
    assert_omits(scene_text(scene), "Warps");

    scene_mark(scene, mark_at(scene, "helper", 60), (struct scene_warp){2, 0, 0, 66, false, 1500});
    assert_says(scene_text(scene), "Warps, last seen\n     1 past scatter.cu:60");
    assert_omits(scene_text(scene), "full[55]");
}

static void with_no_journal_passed_marks_carry_a_warning(void **state) {
    const struct site *site = mark_at(*state, "pipe", 38);
    scene_mark(*state, site, (struct scene_warp){1, 0, 0, 55, false, 1000});
    scene_mark(*state, site, (struct scene_warp){2, 0, 0, 66, false, 2000});
    assert_says(scene_text(*state), "which may have ended)\n     1 past scatter.cu:38 \"wait full[66]\"");
    assert_omits(scene_text(*state), "full[55]");
    scene_feed(*state, scene_site(*state, DEVLOG_SITE_LOG, "next", 70, "at %d"), 3, 3000, (uint32_t[]){1});
    assert_omits(scene_text(*state), "Warps");
}

static void a_mark_with_many_values_leaves_room_for_the_others(void **state) {
    const struct site *busy = mark_at(*state, "pipe", 38);
    for (uint32_t block = 0; block < 200; ++block)
        scene_mark(*state, busy, (struct scene_warp){1, block, 0, block, true, 2000});
    scene_mark(*state, mark_at(*state, "pipe", 90), (struct scene_warp){1, 0, 1, 0, true, 2000});
    assert_says(scene_text(*state), "inside scatter.cu:90");
    assert_says(scene_text(*state), "and 185 more");
    assert_says(scene_json(*state), "full[199]");
}

static void a_mark_with_no_site_is_not_taken_for_one_with_its_tag(void **state) {
    struct scene *scene = *state;
    const struct site *twin = mark_at(scene, "pipe", 38);
    while (devlog_mark_tag(twin->number) != devlog_mark_tag(0))
        twin = mark_at(scene, "pipe", 38);
    struct devlog_warp *warp = (void *)ring_table(scene->gpu, scene->gpu->geometry.warps_offset);
    warp->marks[0].inside[0] = (uint8_t)devlog_mark_tag(0);
    assert_says(scene_text(scene), "inside scatter.cu:38");
    scene->gpu->header->words.sites_full = 1;
    assert_omits(scene_text(scene), "inside");
    assert_says(scene_text(scene), "The table of statements is full");
}

static void a_marks_message_is_cut_at_a_kibibyte(void **state) {
    const struct site *site = scene_site(*state, DEVLOG_SITE_MARK, "pipe", 38, "%-4000d");
    for (uint32_t block = 0; block < 100; ++block)
        scene_mark(*state, site, (struct scene_warp){1, block, 0, block, true, 2000});
    assert_says(scene_json(*state), " ...\",");
    assert_in_range(strlen(scene_json(*state)), 100 * 1024, 100 * 1300);
}

static void warps_whose_values_are_torn_share_the_format(void **state) {
    struct scene *scene = *state;
    const struct site *site = mark_at(scene, "pipe", 38);
    struct devlog_warp *slots = (void *)ring_table(scene->gpu, scene->gpu->geometry.warps_offset);
    for (uint32_t block = 0; block < 4; ++block) {
        scene_mark(scene, site, (struct scene_warp){1, block, 0, 7, true, 2000});
        slots[block].marks->words[0] ^= block > 0 ? 0x12345678 : 0;
    }
    assert_says(scene_text(scene), "     3 inside scatter.cu:38 \"wait full[%d]\" (values unknown)  blocks 1-3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(warps_are_grouped_by_mark_and_message),
        SCENE_TEST(an_earlier_grid_and_a_moved_warp_are_left_out),
        SCENE_TEST(a_finished_launchs_marks_are_not_the_dead_ones),
        SCENE_TEST(with_no_journal_passed_marks_carry_a_warning),
        SCENE_TEST(a_mark_with_many_values_leaves_room_for_the_others),
        SCENE_TEST(a_mark_with_no_site_is_not_taken_for_one_with_its_tag),
        SCENE_TEST(a_marks_message_is_cut_at_a_kibibyte),
        SCENE_TEST(warps_whose_values_are_torn_share_the_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
