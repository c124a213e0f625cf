/* What ties records and marks to the one suspect, and which doubts remain about it.
 *
 * These tests give the suspect's grid id and `may_have_finished` directly, whatever the journal would derive. */
#include "report/findings.h"
#include "sample.h"
#include "scene.h"

static struct launch facts;

size_t __real_journal_running(const struct ring *ring, struct launch *launches, size_t most); // NOLINT: ld's names
size_t __wrap_journal_running(const struct ring *ring, struct launch *launches, size_t most); // NOLINT

size_t __wrap_journal_running(const struct ring *ring, struct launch *launches, size_t most) { // NOLINT
    const size_t count = __real_journal_running(ring, launches, most);
    for (size_t i = 0; i < count && i < most; ++i) {
        launches[i].grid_id = facts.grid_id;
        launches[i].may_have_finished = facts.may_have_finished;
    }
    return count;
}

/* Launch 1 has finished, and launch 2 is the suspect. */
static struct scene *with_suspect(void **state, uint32_t grid_id, bool may_have_finished) {
    facts = (struct launch){.grid_id = grid_id, .may_have_finished = may_have_finished};
    scene_finish(*state, scene_launch(*state, "fill()", 0), 1500);
    scene_launch(*state, "scatter()", 0);
    return *state;
}

static void mark_in_helper(struct scene *scene, uint32_t grid_id, bool inside) {
    const struct site *site = scene_site(scene, DEVLOG_SITE_MARK, "wait_for", 38, "wait full[%d]");
    scene_mark(scene, site, (struct scene_warp){grid_id, 0, 0, grid_id, inside, 2000});
}

static void a_mark_with_the_launchs_grid_id_shows_that_it_began(void **state) {
    struct scene *scene = with_suspect(state, 5, false);
    mark_in_helper(scene, 4, false);
    assert_says(scene_text(scene), "No record shows that it began");
    assert_omits(scene_text(scene), "full[4]");
    mark_in_helper(scene, 5, false);
    assert_says(scene_text(scene), "It had been running for");
    assert_says(scene_text(scene), "full[5]");
    assert_omits(scene_text(scene), "waiting for other work");
}

static void an_open_mark_is_the_suspects_only_if_every_launch_is_journalled(void **state) {
    struct scene *scene = with_suspect(state, 0, false);
    mark_in_helper(scene, 5, true);
    assert_says(scene_text(scene), "Nothing ties the marks below to it, so it may have been waiting");
    assert_omits(scene_text(scene), "No record shows");
    scene->gpu->identity.run[0] = '1';
    assert_says(scene_text(scene), "It had been running for");
    assert_omits(scene_text(scene), "waiting for other work");
}

static void a_record_with_the_launchs_grid_id_is_its_own(void **state) {
    struct scene *scene = with_suspect(state, 5, false);
    const struct site *site = scene_site(scene, DEVLOG_SITE_LOG, "helper", 41, "from grid %d.");
    for (uint32_t grid_id = 4; grid_id < 20; ++grid_id) {
        struct entry entry = sample_entry(scene->gpu, site, 1, &grid_id);
        entry.seq = scene->seq++;
        entry.grid_id = grid_id;
        report_feed(scene->report, &entry);
    }
    assert_says(scene_text(scene), "Last records from it\n");
    assert_says(scene_text(scene), "from grid 5.");
    assert_omits(scene_text(scene), "from grid 19.");
}

static void a_streams_last_launch_may_be_innocent_in_a_linked_program(void **state) {
    struct scene *scene = with_suspect(state, 0, true);
    scene_fault(scene, 700);
    assert_says(scene_text(scene), "\nDied in launch 2  scatter()  <<<1024, 256>>>  stream 7\n  It may have finished");
    assert_says(scene_text(scene), "the fault may be in a later kernel that isn't journalled.\n");
    assert_omits(scene_text(scene), "had been running");
    assert_says(scene_json(scene), "\"may_have_finished\":true");
    scene->gpu->identity.run[0] = '1';
    assert_omits(scene_text(scene), "may have finished");
}

static void an_assertion_shows_that_the_launch_had_not_finished(void **state) {
    struct scene *scene = with_suspect(state, 9, true);
    scene_fail(scene, scene_site(scene, DEVLOG_SITE_ASSERT, "helper", 41, "i=%d"), 0, 4);
    assert_says(scene_text(scene), "Died in launch 2  scatter()");
    assert_omits(scene_text(scene), "may have finished");
    assert_omits(scene_json(scene), "may_have_finished");
}

static void an_open_mark_shows_that_the_launch_had_not_finished(void **state) {
    struct scene *scene = with_suspect(state, 5, true);
    assert_says(scene_text(scene), "stream 7\n  It may have finished unseen");
    mark_in_helper(scene, 5, true);
    assert_omits(scene_text(scene), "may have finished");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_mark_with_the_launchs_grid_id_shows_that_it_began),
        SCENE_TEST(an_open_mark_is_the_suspects_only_if_every_launch_is_journalled),
        SCENE_TEST(a_record_with_the_launchs_grid_id_is_its_own),
        SCENE_TEST(a_streams_last_launch_may_be_innocent_in_a_linked_program),
        SCENE_TEST(an_assertion_shows_that_the_launch_had_not_finished),
        SCENE_TEST(an_open_mark_shows_that_the_launch_had_not_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
