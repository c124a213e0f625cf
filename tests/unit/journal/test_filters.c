/* What a GPU's statements make of a filter that the real `devlog set` gives to this process. */
#include "program.h"

#include "base/clock.h"
#include "filtered.h"
#include "warp.h"

#include <devlog/detail/filter_layout.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LANES 0x8000000fU /* A few lanes show as much as all, and each is a thread. */
#define TICK_NS (UINT64_C(1) << DEVLOG_TICK_SHIFT)

static struct fake_kernel gemm, softmax;
static uint32_t masks[FILTERED_STATEMENTS];
static char said[2048];

static int run_set(const char *words) {
    char command[PATH_MAX + 256];
    (void)snprintf(command, sizeof command, "'%s' set %d '%s' 2>&1", DEVLOG_COMMAND, (int)getpid(), words);
    FILE *output = popen(command, "r"); // NOLINT(bugprone-command-processor,cert-env33-c)
    assert_non_null(output);
    said[fread(said, 1, sizeof said - 1, output)] = '\0';
    const int status = pclose(output);
    fake_advance(); /* The driver's lock orders its copies before this thread's statements. */
    return WEXITSTATUS(status);
}

static void set(const char *words) {
    if (run_set(words) != 0)
        fail_msg("%s", said);
}

static struct devlog_control *control(void) {
    return (struct devlog_control *)(uintptr_t)context_current()->control;
}

/* Runs the statements, and returns the lanes that logged the first. */
static uint32_t run_warp(struct warp warp) {
    warp.control = control();
    warp.lanes = LANES;
    memset(masks, 0, sizeof masks);
    warp_run(&warp, filtered_run, masks);
    fake_advance();
    return masks[AT_ATTN_40];
}

static uint32_t in_warp(uint32_t index) {
    return run_warp((struct warp){.index = index, .block = {3, 0, 0}, .block_size = {64, 4, 1}});
}

/* Whether a warp of that run of the kernel logs. */
static bool logs(const struct fake_kernel *kernel, unsigned run, uint32_t threads) {
    assert_true(run < kernel->started);
    return run_warp((struct warp){.block_size = {threads, 1, 1}, .grid_id = kernel->runs[run].grid_id}) != 0;
}

static int begin(void **state) {
    fake_hold_copies(false);
    program_reset(state);
    gemm = (struct fake_kernel){.symbol = "_Z5sgemmPf", .has_statements = true, .holds = true};
    softmax = (struct fake_kernel){.symbol = "softmax", .has_statements = true, .holds = true};
    launch(&quick, NULL);
    return run_set("level=info filter=all");
}

static void lanes_and_warps_combine_with_blocks_and_threads(void **state) {
    (void)state;
    assert_int_equal(in_warp(0), LANES);
    set("filter=lane=1-2,warp=4-6");
    assert_true(in_warp(3) == 0 && in_warp(4) == 6 && in_warp(6) == 6 && in_warp(7) == 0);
    set("filter=lane=3-,block=3,thread=32-,thread.y=1");
    assert_true(in_warp(1) == 0 && in_warp(2) == 0 && in_warp(3) == 0x80000008U);
    set("filter=lane=0,block=4");
    assert_int_equal(in_warp(0), 0);
}

static void a_file_is_chosen_by_its_name_its_folder_and_its_lines(void **state) {
    (void)state;
    static const struct {
        const char *words;
        uint32_t masks[FILTERED_STATEMENTS];
    } cases[] = {{"file=attn.cu:40-90,lane=0", {1, 0, 0, 0}},
                 {"file=src/attn.cu", {LANES, LANES, 0, 0}},
                 {"file=lib/attn.cu", {0, 0, 0, 0}},
                 {"level=debug file=lib/gemm.cu:41-", {0, 0, 0, LANES}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        set(cases[i].words);
        in_warp(0);
        assert_memory_equal(masks, cases[i].masks, sizeof masks);
    }
}

static void kernels_of_one_shape_that_run_at_once_are_told_apart_and_chosen_while_they_run(void **state) {
    (void)state;
    launch(&gemm, fake_new_stream());
    launch(&softmax, fake_new_stream());
    launch(&gemm, fake_new_stream());
    set("filter=kernel=*gemm*");
    assert_true(logs(&gemm, 0, 1) && !logs(&softmax, 0, 1) && logs(&gemm, 1, 1));
    set("filter=launch=2-3");
    assert_true(logs(&gemm, 0, 1) && logs(&softmax, 0, 1) && !logs(&gemm, 1, 1));
    set("filter=kernel=sgemm,launch=3-");
    assert_true(!logs(&gemm, 0, 1) && !logs(&softmax, 0, 1) && logs(&gemm, 1, 1));
    assert_int_equal(run_warp((struct warp){.block_size = {1, 1, 1}, .grid_id = 1000000}), 0);
}

static void a_kernel_that_is_first_launched_later_is_matched_even_in_a_chain(void **state) {
    (void)state;
    set("filter=kernel=softmax");
    launch(&gemm, NULL);
    assert_false(logs(&gemm, 0, 1));
    launch_shaped(&softmax, NULL, 1, true);
    fake_finish(&gemm);
    assert_true(logs(&softmax, 0, 1));
}

static void a_graphs_kernels_are_known_by_name_and_by_the_launch_of_their_replay(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    add_kernel(graph, &softmax, add_kernel(graph, &gemm, NULL));
    CUgraphExec executable = instantiate(graph);
    launch_graph(executable, NULL);
    set("filter=kernel=softmax");
    assert_false(logs(&gemm, 0, 1));
    fake_finish(&gemm);
    assert_true(logs(&softmax, 0, 1) && !logs(&softmax, 0, 2));
    fake_finish(&softmax);
    assert_false(logs(&softmax, 0, 1));

    set("filter=launch=4");
    for (unsigned replay = 1; replay < 4; ++replay) {
        launch_graph(executable, NULL);
        assert_int_equal(logs(&gemm, replay, 1), replay == 2);
        const struct entry record = record_of(&gemm, replay);
        assert_true(record.launch == replay + 2 && record.replay == replay + 1 && record.node == 1);
        fake_finish(&gemm);
        fake_finish(&softmax);
    }
    destroy(executable);
    fake_free_graph(graph);
}

static void a_running_kernel_fetches_the_settings_itself_while_their_copy_is_held_up(void **state) {
    (void)state;
    in_warp(0);
    fake_hold_copies(true);
    set("level=debug filter=lane=2,block=3,file=gemm.cu");
    assert_has(said, "GPU 0 is too busy");
    assert_int_equal(control()->level, DEVLOG_LEVEL_INFO);
    /* One thread fetches them in the first tick, and all see them in the second. */
    for (unsigned tick = 0; tick < 2; ++tick) {
        warp_clock_ns += TICK_NS;
        in_warp(0);
    }
    assert_memory_equal(masks, ((uint32_t[]){0, 0, 4, 4}), sizeof masks);
}

static void the_library_makes_a_copy_that_was_held_up_once_it_can(void **state) {
    (void)state;
    fake_hold_copies(true);
    set("level=warn filter=block=7");
    set("level=error");
    fake_hold_copies(false);
    while (context_current()->steering.is_pending)
        clock_sleep_ns(NS_PER_MS);
    /* These three are all that a writer of release 1.0 reads. */
    assert_true(control()->level == DEVLOG_LEVEL_ERROR && control()->filtered != 0 && control()->filter[0].first == 7);
}

static void a_new_context_starts_with_what_was_set(void **state) {
    set("level=debug filter=lane=1");
    program_reset(state);
    launch(&quick, NULL);
    in_warp(0);
    assert_int_equal(masks[DEBUG_AT_GEMM_41], 2);
}

static void a_module_that_clang_compiled_is_bound_too(void **state) {
    (void)state;
    gemm.is_from_clang = true;
    launch(&gemm, NULL);
    assert_int_equal(gemm.binding[0], context_current()->control);
}

#define FILTER_TEST(name) cmocka_unit_test_setup(name, begin)

int main(void) {
    const struct CMUnitTest tests[] = {
        FILTER_TEST(lanes_and_warps_combine_with_blocks_and_threads),
        FILTER_TEST(a_file_is_chosen_by_its_name_its_folder_and_its_lines),
        FILTER_TEST(kernels_of_one_shape_that_run_at_once_are_told_apart_and_chosen_while_they_run),
        FILTER_TEST(a_kernel_that_is_first_launched_later_is_matched_even_in_a_chain),
        FILTER_TEST(a_graphs_kernels_are_known_by_name_and_by_the_launch_of_their_replay),
        FILTER_TEST(a_running_kernel_fetches_the_settings_itself_while_their_copy_is_held_up),
        FILTER_TEST(the_library_makes_a_copy_that_was_held_up_once_it_can),
        FILTER_TEST(a_new_context_starts_with_what_was_set),
        FILTER_TEST(a_module_that_clang_compiled_is_bound_too),
    };
    /* With inspection on, a gate would break a chain of dependent launches anyway. */
    return setenv("DEVLOG_OUTPUT", "none", 1) != 0 || setenv("DEVLOG_INSPECT", "off", 1) != 0 || PROGRAM_RUN(tests);
}
