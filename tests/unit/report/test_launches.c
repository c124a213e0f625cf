/* Which launch a report blames, and how sure it says it is. */
#include "scene.h"

static void the_dead_launch_is_named_with_its_neighbours(void **state) {
    struct scene *scene = *state;
    for (unsigned i = 0; i < 99; ++i)
        scene_finish(scene, scene_launch(scene, "fill(int*)", 0), 3000);
    scene_launch(scene, "scatter(int*, int)", 0);
    for (unsigned i = 0; i < 10; ++i)
        scene_launch(scene, i == 0 ? "gather()" : "later()", 0);
    scene_fault(scene, 700);
    const char *text = scene_text(scene);
    assert_says(text, "Died in launch 100  scatter(int*, int)  <<<1024, 256>>>  stream 7\n");
    assert_says(text, "for 2.0 s when the error was seen");
    assert_says(text, "Launch 99 fill(int*) finished.");
    assert_says(text, "The 10 launches queued behind it never ran, from launch 101 gather().");
    assert_says(scene_json(scene), "\"launched\":110,\"finished\":99,\"queued\":10,\"suspects\":[{\"launch\":100,"
                                   "\"name\":\"scatter(int*, int)\",\"grid\":[1024,1,1],\"block\":[256,1,1],"
                                   "\"shared_bytes\":0,\"stream\":7,\"running_seconds\":2.000}]");
}

static void a_launch_is_not_said_to_have_begun_without_a_sign(void **state) {
    struct scene *scene = *state;
    scene_launch(scene, "scatter()", 0);
    scene->process.alive = true;
    assert_says(scene_text(scene), "It has been first in its stream for 9.0 s");
    assert_says(scene_text(scene), "waiting for other work");
    scene_fault(scene, 700);
    assert_says(scene_text(scene), "a kernel that isn't journalled could be at fault");
    scene_feed(scene, scene_site(scene, DEVLOG_SITE_LOG, "scatter", 41, "at %d"), 1, 2000, (uint32_t[]){1});
    assert_says(scene_text(scene), "It had been running for 4.0 s");
    assert_omits(scene_text(scene), "No record shows");
}

static void a_step_of_a_bar_shows_that_its_launch_began(void **state) {
    struct scene *scene = *state;
    scene_launch(scene, "solve()", 0);
    scene_fault(scene, 719);
    assert_says(scene_text(scene), "No record shows");
    scene_feed(scene, scene_site(scene, DEVLOG_SITE_PROGRESS, "step", 20, "rows"), 1, 2000,
               (uint32_t[]){1, 0, 9, 0, 0});
    assert_omits(scene_text(scene), "No record shows");
}

static void a_fault_outside_the_journal_blames_no_launch(void **state) {
    struct scene *scene = *state;
    scene_fault(scene, 700);
    assert_says(scene_text(scene), "use DEVLOG_LAUNCH or devlog run");
    scene_finish(scene, scene_launch(scene, "innocent()", 0), 2000);
    assert_says(scene_text(scene), "the fault was in unjournalled work");
    assert_omits(scene_text(scene), "innocent");
}

static void overlap(struct scene *scene, const char *first, const char *second) {
    scene_launch(scene, first, 0);
    scene_launch(scene, second, 1);
    scene_fault(scene, 719);
}

static void overlapping_streams_give_two_suspects(void **state) {
    overlap(*state, "left()", "right()");
    const char *text = scene_text(*state);
    assert_says(text, "Died in one of 2 suspects");
    assert_says(text, "launch 1  left()");
    assert_says(text, "launch 2  right()");
}

static void an_assertions_launch_settles_it(void **state) {
    overlap(*state, "same()", "same()");
    scene_fail(*state, scene_site(*state, DEVLOG_SITE_ASSERT, "same", 41, "i=%d"), 2, 4);
    assert_says(scene_text(*state), "Died in launch 2  same()");
    assert_says(scene_text(*state), "rules out 1 launch");
    assert_omits(scene_json(*state), "\"launch\":1,");
}

static void an_assertions_function_settles_it(void **state) {
    overlap(*state, "void sum::sum_all<sum>(sum)", "void (anonymous namespace)::sum<4>(int*)");
    scene_fail(*state, scene_site(*state, DEVLOG_SITE_ASSERT, "sum", 41, "i=%d"), 0, 4);
    assert_says(scene_text(*state), "Died in launch 2  (anonymous namespace)::sum<4>(int*)");
}

static void a_function_that_matches_both_settles_nothing(void **state) {
    overlap(*state, "void sum<2>()", "void sum<4>()");
    scene_fail(*state, scene_site(*state, DEVLOG_SITE_ASSERT, "sum", 41, "i=%d"), 0, 4);
    assert_says(scene_text(*state), "one of 2 suspects");
}

static void the_launch_behind_an_unjournalled_assertion_is_not_blamed(void **state) {
    scene_launch(*state, "library_gemm()", 0);
    scene_fail(*state, scene_site(*state, DEVLOG_SITE_ASSERT, "wait_for_peer", 41, "i=%d"), 0, 4);
    assert_omits(scene_text(*state), "Died in");
    assert_says(scene_text(*state), "Nothing ties the assertion to it");
}

static void launch_graph(struct scene *scene, uint32_t node_count) {
    struct {
        struct ring_graph graph;
        struct ring_node nodes[3];
    } graph = {.graph = {5, node_count}};
    for (uint32_t i = 0; i < node_count; ++i)
        graph.nodes[i] =
            (struct ring_node){.kernel = {scene_heap(scene, i == 1 ? "bad()" : "fit()", 6), {4, 2, 1}, {32, 1, 1}, 0},
                               .graph = 5,
                               .number = i + 1,
                               .previous = i};
    struct ring_launch *launch = scene_launch(scene, "", 0);
    launch->flags = RING_LAUNCH_GRAPH;
    launch->detail = scene_heap(scene, &graph, sizeof graph);
    launch->replay = 700;
    assert_true(ring_patch(scene->gpu, scene->gpu->geometry.branches_offset, &(uint32_t){1}, sizeof(uint32_t)));
    scene_fault(scene, 700);
}

static void a_graph_names_its_node_and_replay(void **state) {
    launch_graph(*state, 3);
    assert_says(scene_text(*state), "Died in launch 1  graph 5, replay 700, node 2 of 3  bad()  <<<(4,2,1), 32>>>");
    assert_says(scene_json(*state), "\"graph\":5,\"replay\":700,\"node\":2}");
}

static void a_closed_graph_says_so(void **state) {
    launch_graph(*state, 0);
    assert_says(scene_text(*state), "Died in launch 1  graph 5, replay 700  stream 7");
    assert_says(scene_text(*state), "can't see inside");
    assert_omits(scene_json(*state), "\"node\":");
}

static void a_refused_launch_gives_its_shape_and_limit(void **state) {
    struct scene *scene = *state;
    static const char reason[] = "2000 threads in a block, and the limit is 1024";
    struct ring_launch *launch = scene_launch(scene, "wide()", 0);
    launch->flags = RING_LAUNCH_REFUSED;
    launch->kernel.block[0] = 2000;
    launch->detail = scene_heap(scene, reason, sizeof reason);
    scene->gpu->header->refusals[scene->state->refusal_count++] = (struct ring_refusal){*launch, 1};
    scene_exit(scene, 0);
    assert_says(scene_text(scene), "FAILED  a launch of wide() was refused on GPU 0");
    assert_says(scene_text(scene),
                "<<<1024, 2000>>>  stream 7\n  It never ran: 2000 threads in a block, and the limit");
    assert_says(scene_json(scene), "\"launched\":1,\"finished\":0");
    assert_says(scene_json(scene), "the limit is 1024\",\"count\":1");
    assert_true(report_is_due(&scene->process));
}

static void launches_after_the_fault_never_ran(void **state) {
    struct scene *scene = *state;
    static const char reason[] = "the context had already failed";
    scene_launch(scene, "integrate()", 0);
    for (unsigned i = 0; i < 3; ++i) {
        struct ring_launch *launch = scene_launch(scene, "smooth()", 0);
        launch->flags = RING_LAUNCH_REFUSED;
        launch->detail = scene_heap(scene, reason, sizeof reason);
    }
    scene_fault(scene, 719);
    assert_says(scene_text(scene), "Died in launch 1  integrate()");
    assert_says(scene_text(scene), "Launch 2 smooth() and 2 more never ran: the context had already failed.");
    assert_says(scene_json(scene), "\"launched\":4,\"finished\":0,\"queued\":0");
}

static void a_chain_longer_than_the_journal_is_not_said_to_have_never_run(void **state) {
    for (unsigned i = 0; i < SCENE_JOURNAL_SLOTS * 2; ++i)
        scene_launch(*state, "decode()", 0)->flags = RING_LAUNCH_CHAINED;
    scene_fault(*state, 700);
    assert_says(scene_text(*state), "Died in one of 65 suspects");
    assert_omits(scene_text(*state), "never ran");
    assert_says(scene_json(*state), "\"queued\":0,");
}

static void a_chain_behind_an_unfinished_launch_never_ran(void **state) {
    scene_launch(*state, "spin()", 0);
    for (unsigned i = 0; i < 5; ++i)
        scene_launch(*state, "decode()", 0)->flags = RING_LAUNCH_CHAINED;
    assert_says(scene_text(*state), "The 5 launches queued behind it never ran, from launch 2 decode().");
}

static void a_launch_that_left_the_journal_is_given_no_number(void **state) {
    scene_launch(*state, "spin()", 0);
    for (unsigned i = 0; i < SCENE_JOURNAL_SLOTS; ++i)
        scene_finish(*state, scene_launch(*state, "chatter()", 1), 2000);
    assert_says(scene_text(*state), "Unfinished: a launch that is too old to be in the journal");
    assert_says(scene_json(*state), "_exit, in an unnamed kernel\"");
}

static void a_summary_counts_the_suspects_beyond_the_list(void **state) {
    struct scene *scene = *state;
    struct {
        struct ring_graph graph;
        struct ring_node nodes[300];
    } wide = {.graph = {5, 300}};
    struct ring_launch *launch = scene_launch(scene, "", 0);
    launch->flags = RING_LAUNCH_GRAPH;
    launch->detail = scene_heap(scene, &wide, sizeof wide);
    assert_says(scene_json(scene), " and 297 more\"");
}

/* Each launch would repeat it, so a small file could ask for gigabytes. */
static void a_name_longer_than_the_library_stores_is_not_read(void **state) {
    char name[RING_MAX_TEXT_BYTES + 1] = {0};
    memset(name, 'x', RING_MAX_TEXT_BYTES);
    scene_launch(*state, name, 0);
    scene_launch(*state, name + 1, 1);
    assert_says(scene_json(*state), "{\"launch\":1,\"name\":\"\",");
    assert_says(scene_json(*state), name + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_dead_launch_is_named_with_its_neighbours),
        SCENE_TEST(a_launch_is_not_said_to_have_begun_without_a_sign),
        SCENE_TEST(a_step_of_a_bar_shows_that_its_launch_began),
        SCENE_TEST(a_fault_outside_the_journal_blames_no_launch),
        SCENE_TEST(overlapping_streams_give_two_suspects),
        SCENE_TEST(an_assertions_launch_settles_it),
        SCENE_TEST(an_assertions_function_settles_it),
        SCENE_TEST(a_function_that_matches_both_settles_nothing),
        SCENE_TEST(the_launch_behind_an_unjournalled_assertion_is_not_blamed),
        SCENE_TEST(a_graph_names_its_node_and_replay),
        SCENE_TEST(a_closed_graph_says_so),
        SCENE_TEST(a_refused_launch_gives_its_shape_and_limit),
        SCENE_TEST(launches_after_the_fault_never_ran),
        SCENE_TEST(a_chain_longer_than_the_journal_is_not_said_to_have_never_run),
        SCENE_TEST(a_chain_behind_an_unfinished_launch_never_ran),
        SCENE_TEST(a_launch_that_left_the_journal_is_given_no_number),
        SCENE_TEST(a_summary_counts_the_suspects_beyond_the_list),
        SCENE_TEST(a_name_longer_than_the_library_stores_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
