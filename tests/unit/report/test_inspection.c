/* What a report says once a real core dump has been inspected, or has failed to be. */
#include "sample_dumps.h"
#include "scene.h"

#include "ring/unfinished.h"

#include <stdio.h>

static bool is_torn;

/* The linker puts this in the place of the ring's search, which has tests of its own.
 * NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
bool __wrap_unfinished_find(struct ring *ring, struct site_fragment *place);
bool __wrap_unfinished_find(struct ring *ring, struct site_fragment *place) {
    *place = (struct site_fragment){.file = "torn.cu", .line = 6};
    return is_torn && ring->identity.device >= 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct inspection inspect(const char *name) {
    struct sample_dump sample;
    sample_dump_open(&sample, name);
    const struct inspection inspection = sample_inspect(&sample);
    sample_dump_close(&sample);
    return inspection;
}

/* Stores an inspection as the library does, and frees it. */
static void store(struct scene *scene, struct inspection *inspection) {
    struct buffer blob = {0};
    inspection_encode(&blob, inspection);
    scene->state->inspection = scene_heap(scene, blob.bytes, blob.size);
    scene->state->inspection_bytes = (uint32_t)blob.size;
    scene->state->inspection_stage = inspection->fault.kind != FAULT_NONE ? RING_INSPECTED_FAULT : RING_INSPECTED_HANG;
    buffer_free(&blob);
    inspection_free(inspection);
}

static void store_sample(struct scene *scene, const char *name, uint64_t launch) {
    struct inspection inspection = inspect(name);
    inspection.grids->launch = launch;
    store(scene, &inspection);
}

/* The result is valid until the next call. */
static const char *with_line(const char *before, const char *mark, const char *after) {
    static char text[256];
    (void)snprintf(text, sizeof text, "%s%u%s", before, sample_line(mark), after);
    return text;
}

static void a_fault_gives_its_line_thread_and_only_its_own_launch(void **state) {
    struct scene *scene = *state;
    scene_launch(scene, "other()", 0);
    scene_launch(scene, "inlined(int*)", 1);
    scene_fault(scene, 700);
    assert_says(scene_text(scene), "Usual causes");
    assert_says(scene_text(scene), "one of 2 suspects");

    store_sample(scene, "inlined", 2);
    const char *text = scene_text(scene);
    assert_says(text, with_line("(700) on GPU 0, pid 4121\nA load at faults.cu:", "inlined",
                                " in fetch, by block 1 thread 77\n"));
    assert_says(text, with_line("  inlined into twice at faults.cu:", "twice", "\n"));
    assert_says(text, " is in no allocation: it is 4 GiB below argument 1");
    assert_says(text, "Died in launch 2  inlined(int*)");
    assert_omits(text, "Usual causes");
    assert_omits(text, "other()");
    assert_omits(text, "may have");

    const char *json = scene_json(scene);
    assert_says(
        json,
        "\"fault\":{\"kind\":\"illegal_address\",\"kernel\":\"inlined(int*, int const*, int const*)\",\"launch\":2,");
    assert_says(json, with_line("\"line\":", "twice", ",\"language\":\"native\"}"));
    assert_says(json, "\"block\":[1,0,0],\"warp\":2,");
    assert_says(json, "\"thread\":[77,0,0],\"address\":\"0x");
    assert_says(json, "\"bytes\":2097152,\"offset\":-4294967296}");
    assert_says(json, "\"suspects\":[{\"launch\":2,");
    assert_omits(json, "other()");
}

static void each_kind_of_fault_is_explained(void **state) {
    static const char *const cases[][3] = {
        {"host", "by block 0 threads 0-31\n",
         "is in pageable host memory, which this GPU can't reach: it is argument 1.\n"},
        {"structure", "A load at", "8.6 GB below argument 1 (its bytes 16-23)"},
        {"shared", "A store in shared memory at", "is outside the block's shared memory, which has 1,536 bytes"},
        {"local", "A load in local memory at", "is outside the thread's local memory"},
        {"misaligned", "A misaligned load at", "is not a multiple of the access's 4 bytes"},
        {"recursion", "A stack overflow at",
         "ran out of stack at 1,032 bytes. Recurse less, or raise cudaLimitStackSize"},
        {"bare_assertion", "It asserted `index[me()] >= 0`.\n", "Compile it with -lineinfo"},
        {"several", "by block 1 warp 2\n", "The candidates are threads 77-79."},
        {"called", "called from outer at", "by block 1 thread 77\n"},
        {"gives_up", "by block 1 threads 64-95\n", "3 other warps were held at the barrier at faults.cu:"},
        {"trap", "FAILED  trap on GPU 0", "A trap at"}};
    struct scene *scene = *state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        store_sample(scene, cases[i][0], 0);
        assert_says(scene_text(scene), cases[i][1]);
        assert_says(scene_text(scene), cases[i][2]);
    }
    store_sample(scene, "several", 0);
    assert_says(scene_json(scene), "refused\",\"candidates\":[{\"thread\":[77,0,0],");
}

static void an_assertion_is_quoted_once(void **state) {
    struct scene *scene = *state;
    struct inspection inspection = inspect("assertion");
    inspection.fault.place.text = "\tassert(index[me()] >= 0); // \x1b[2J";
    store(scene, &inspection);
    assert_says(scene_text(scene), " | assert(index[me()] >= 0); // \\x1b[2J\n");
    assert_omits(scene_text(scene), "It asserted");
}

static void the_dump_names_the_kernel_of_a_graph_that_devlog_cant_see_inside(void **state) {
    struct scene *scene = *state;
    struct ring_launch *graph = scene_launch(scene, "", 0);
    graph->flags |= RING_LAUNCH_GRAPH;
    memset(&graph->kernel, 0, sizeof graph->kernel);
    scene_fault(scene, 700);
    assert_says(scene_text(scene), "can't see inside");
    store_sample(scene, "graph", 1);
    assert_says(scene_text(scene), "replay 0  load(int*, int const*, int const*)  <<<2, 128>>>  stream 7\n");
    assert_omits(scene_text(scene), "can't see inside");
}

static void a_launch_that_seems_to_have_finished_is_still_the_one(void **state) {
    struct scene *scene = *state;
    scene_finish(scene, scene_launch(scene, "load()", 0), 2000);
    scene_launch(scene, "later()", 0);
    store_sample(scene, "load", 1);
    assert_says(scene_text(scene), "Died in launch 1  load()");
    assert_omits(scene_text(scene), "later()");
}

static void a_launch_of_another_kernel_is_not_blamed(void **state) {
    struct scene *scene = *state;
    scene_launch(scene, "other()", 0);
    store_sample(scene, "load", 0);
    assert_says(scene_text(scene), "Died in load(int*, int const*, int const*)  <<<2, 128>>>, which matches no");
    assert_says(scene_json(scene), "\"suspects\":[]");
}

static void a_hang_is_not_a_fault_though_its_context_is_lost(void **state) {
    struct scene *scene = *state;
    scene_launch(scene, "barrier()", 0);
    scene_fault(scene, 719);
    scene_exit(scene, 1);
    store_sample(scene, "barrier", 1);
    const char *text = scene_text(scene);
    assert_says(text, "HUNG  until it was inspected on GPU 0, pid 4121\nHung in launch 1  barrier()");
    assert_says(text,
                with_line("inspected\n     1 looping at faults.cu:", "spin", " in spin, inlined into barrier at"));
    assert_says(text, with_line("     3 held at the barrier at faults.cu:", "barrier",
                                " in barrier  block 1  warps 0, 1, 3\n"));
    assert_omits(text, "719");
    assert_omits(text, "never began");
    assert_says(scene_json(scene), "\"state\":\"hung\"");
    assert_says(scene_json(scene), "\"warps\":3,\"threads\":96,\"block_count\":1,\"blocks\":[[1,0,0]]");
    assert_omits(scene_json(scene), "\"error\"");
    assert_true(report_is_due(&scene->process));

    store_sample(scene, "oversized", 1);
    assert_says(scene_text(scene), "3 of the 135 blocks of one_lane never began, because the GPU is full");
}

static void hung_ranks_agree_if_they_are_at_the_same_lines(void **state) {
    struct scene *first = *state;
    void *others[3];
    for (int32_t rank = 0; rank < 4; ++rank) {
        assert_true(rank == 0 || scene_set_up(&others[rank - 1]) == 0);
        struct scene *scene = rank == 0 ? first : others[rank - 1];
        scene->host->identity.rank = rank;
        if (rank == 1)
            scene_finish(scene, scene_launch(scene, "step()", 0), 2000);
        store_sample(scene, rank == 2 ? "one_lane" : "barrier", scene_launch(scene, "step()", 0)->number);
        report_include(first->report, &scene->process);
    }
    assert_says(scene_text(first), "HUNG  4 of 4 processes; rank 2 differs from the rest\n");
    assert_says(scene_text(first),
                with_line("ranks 0, 1, 3: hung until it was inspected, in step(), at faults.cu:", "spin", " and "));
    for (size_t i = 0; i < 3; ++i)
        scene_tear_down(&others[i]);
}

static void a_failed_inspection_gives_the_plain_report_and_the_reason(void **state) {
    static const char reason[] = "the dump never came\n";
    struct scene *scene = *state;
    scene_launch(scene, "load()", 0);
    scene->state->inspection_stage = RING_INSPECTING_HANG;
    assert_says(scene_text(scene), "KILLED  ");
    scene->state->inspection_stage = RING_INSPECTING_FAULT;
    assert_says(scene_text(scene),
                "FAILED  a fault in a kernel on GPU 0, pid 4121\n  The GPU was not inspected: the process "
                "ended while the driver was writing its core dump.\nDied in launch 1");
    scene_fault(scene, 700);
    store_sample(scene, "load", 1);
    scene->state->inspection_bytes -= 1;
    assert_says(scene_text(scene), "not inspected: its stored result is damaged");
    scene->state->inspection_problem = scene_heap(scene, reason, sizeof reason);
    assert_says(scene_text(scene), "  The GPU was not inspected: the dump never came\\n.\n");
    assert_says(scene_text(scene), "Usual causes");
    assert_says(scene_json(scene), "\"not_inspected\":\"the dump never came\\n\"");
}

static void a_record_that_the_fault_cut_short_is_named(void **state) {
    struct scene *scene = *state;
    scene->process.alive = true;
    store_sample(scene, "store", 0);
    assert_omits(scene_text(scene), "torn.cu");
    is_torn = true;
    const char *text = scene_text(scene);
    is_torn = false;
    assert_says(text, "A record that was being written is missing, from torn.cu:6.");
}

static void the_whole_nest_of_marks_is_shown(void **state) {
    struct scene *scene = *state;
    const struct site *tile = scene_site(scene, DEVLOG_SITE_MARK, "tiles", 13, "tile %d");
    const struct site *wait = scene_site(scene, DEVLOG_SITE_MARK, "wait_for", 6, "waiting for %d");
    for (uint32_t block = 0; block < 3; ++block)
        scene_nest(scene, tile, block == 2 ? 7 : 9, wait, (struct scene_warp){1, block, 0, 1, true, 4000});
    const char *text = scene_text(scene);
    assert_says(text, "seen\n     1 inside scatter.cu:6 \"waiting for 1\" within scatter.cu:13 \"tile 7\"  block 2 ");
    assert_says(text, "\n     2 inside scatter.cu:6 \"waiting for 1\" within scatter.cu:13 \"tile 9\"  blocks 0, 1 ");
    assert_omits(text, "inside scatter.cu:13");
    const char *json = scene_json(scene);
    const char *outer = strstr(json, "\"outer_marks\":");
    assert_says(outer, "\"message\":\"tile 7\",\"inside\":true,\"warps\":1,\"blocks\":[[2,0,0]]");
    assert_true(strstr(json, "tile 7") > outer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_fault_gives_its_line_thread_and_only_its_own_launch),
        SCENE_TEST(each_kind_of_fault_is_explained),
        SCENE_TEST(an_assertion_is_quoted_once),
        SCENE_TEST(the_dump_names_the_kernel_of_a_graph_that_devlog_cant_see_inside),
        SCENE_TEST(a_launch_that_seems_to_have_finished_is_still_the_one),
        SCENE_TEST(a_launch_of_another_kernel_is_not_blamed),
        SCENE_TEST(a_hang_is_not_a_fault_though_its_context_is_lost),
        SCENE_TEST(hung_ranks_agree_if_they_are_at_the_same_lines),
        SCENE_TEST(a_failed_inspection_gives_the_plain_report_and_the_reason),
        SCENE_TEST(a_record_that_the_fault_cut_short_is_named),
        SCENE_TEST(the_whole_nest_of_marks_is_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
