/* How a report judges the end of a process: errors, failures, kills and exits. */
#include "scene.h"

static void each_error_has_its_words_and_causes(void **state) {
    static const struct {
        uint32_t code;
        const char *conclusion, *cause;
    } errors[] = {{700, "FAILED  illegal memory access (700) on GPU 0, pid 4121\n", "index out of bounds"},
                  {701, "too many resources requested for launch (701)", "registers"},
                  {702, "launch timed out (702)", "watchdog"},
                  {710, "device-side assert triggered (710)", "assert()"},
                  {714, "hardware stack error (714)", "recursion"},
                  {715, "illegal instruction (715)", "setmaxnreg"},
                  {716, "misaligned address (716)", "float4"},
                  {717, "invalid address space (717)", "atomic"},
                  {718, "invalid program counter (718)", "function pointer"},
                  {719, "unspecified launch failure (719)", "__trap()"},
                  {214, "uncorrectable ECC error (214)", "GPU memory"},
                  {220, "uncorrectable NVLink error (220)", "Xid"},
                  {226, "contained GPU error (226)", "NVLink"},
                  {721, "tensor memory leak (721)", "tcgen05.dealloc"},
                  {810, "MPS client terminated (810)", "MPS server"},
                  {911, "external device error (911)", "semaphore"},
                  {12345, "CUDA error (12345)", "cuda.h"}};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; ++i) {
        scene_fault(*state, errors[i].code);
        assert_says(scene_text(*state), errors[i].conclusion);
        assert_says(scene_text(*state), errors[i].cause);
        assert_says(scene_json(*state), errors[i].cause);
    }
}

static void a_process_that_called_exec_was_not_killed(void **state) {
    struct scene *scene = *state;
    scene->exit->replaced = 1;
    assert_says(scene_text(scene), "EXITED  by calling exec, pid 4121\n");
    assert_says(scene_json(scene), "\"state\":\"exited\",\"replaced\":true");
    assert_int_equal(report_need_of(&scene->process), REPORT_NOT_NEEDED);
    scene_fault(scene, 700);
    assert_says(scene_text(scene), "The process then called exec.");
    assert_true(report_is_due(&scene->process));
}

static void an_idle_child_that_its_parent_ended_was_not_killed(void **state) {
    struct scene *scene = *state;
    scene->exit->parent_signals = 1U << 15;
    assert_true(report_is_due(&scene->process)); /* Nothing yet shows that this signal ended it. */
    scene->exit->signal = 11;
    assert_says(scene_text(scene), "KILLED  by SIGSEGV (signal 11), pid");
    scene->exit->signal = 15;
    assert_says(scene_text(scene), "EXITED  when its parent ended it with SIGTERM (signal 15), pid");
    assert_says(scene_json(scene), "\"state\":\"exited\",\"signal\":15,\"ended_by_parent\":true");
    assert_int_equal(report_need_of(&scene->process), REPORT_IF_JOB_FAILED);
    scene_mark(scene, scene_site(scene, DEVLOG_SITE_MARK, "spin", 38, "%d"), (struct scene_warp){1, 0, 0, 0, false, 9});
    assert_int_equal(report_need_of(&scene->process), REPORT_IF_JOB_FAILED);
    scene_launch(scene, "spin()", 0);
    assert_says(scene_text(scene), "KILLED  by SIGTERM (signal 15) from its parent, pid");
    assert_true(report_is_due(&scene->process));
}

static void a_timeout_says_whether_the_gpu_has_a_watchdog(void **state) {
    struct scene *scene = *state;
    scene_fault(scene, 702);
    assert_says(scene_text(scene), "A watchdog ends kernels");
    assert_says(scene_text(scene), "This GPU has none");
    scene->gpu->identity.has_watchdog = 1;
    assert_says(scene_text(scene), "This GPU has one");
    assert_says(scene_json(scene), "\"has_watchdog\":true");
}

static void an_error_outranks_exit_status_zero(void **state) {
    struct scene *scene = *state;
    scene_fault(scene, 719);
    scene_exit(scene, 0);
    assert_says(scene_text(scene), "FAILED  ");
    assert_says(scene_text(scene), "exited with status 0");
    assert_says(scene_json(scene), "\"state\":\"failed\",\"exit_status\":0");
    assert_true(report_is_due(&scene->process));
}

static void running_killed_and_exited_differ(void **state) {
    struct scene *scene = *state;
    assert_says(scene_text(scene), "KILLED  by a signal");
    assert_true(report_is_due(&scene->process));
    scene->exit->signal = 9;
    assert_says(scene_text(scene), "KILLED  by SIGKILL (signal 9), pid 4121");
    assert_says(scene_json(scene), "\"state\":\"killed\",\"signal\":9");

    scene->exit->signal = 0;
    scene->process.alive = true;
    scene->state->moved_ns = scene_time(7000);
    assert_says(scene_text(scene), "RUNNING  last moved 3.0 s ago");
    assert_says(scene_json(scene), "\"quiet_seconds\":3.000");
    assert_false(report_is_due(&scene->process));

    scene_exit(scene, 0); /* The process stays alive, as it is when the library reports during its exit. */
    assert_string_equal(scene_text(scene), "EXITED  with status 0, pid 4121\nNothing was lost.\n");
    assert_false(report_is_due(&scene->process));
    scene_exit(scene, 3);
    assert_says(scene_text(scene), "EXITED  with status 3");
    assert_true(report_is_due(&scene->process));
}

static void a_process_that_stopped_logging_was_not_killed(void **state) {
    struct scene *scene = *state;
    scene->exit->ending = scene->state->ending = RING_SETTLED;
    scene->exit->detached = true;
    assert_says(scene_text(scene), "EXITED  or stopped logging");
    assert_omits(scene_json(scene), "exit_status");
}

static void an_exit_can_leave_a_kernel_running(void **state) {
    struct scene *scene = *state;
    scene_launch(scene, "spin()", 0);
    scene_exit(scene, 0);
    scene->state->ending = RING_UNSETTLED;
    assert_says(scene_text(scene), "EXITED  with status 0 while a kernel was still running on GPU 0");
    assert_says(scene_text(scene), "Unfinished: launch 1  spin()");
    assert_true(report_is_due(&scene->process));
}

static void an_assertion_is_the_origin_with_or_without_an_error(void **state) {
    struct scene *scene = *state;
    scene_fail(scene, scene_site(scene, DEVLOG_SITE_EXPECT, "scatter", 30, "i=%d"), 0, 4);
    scene_fail(scene, scene_site(scene, DEVLOG_SITE_ASSERT, "scatter", 41, "i=%d"), 0, 4);
    static const uint32_t codes[] = {0, 700, 715, 719};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; ++i) {
        scene_fault(scene, codes[i]);
        assert_says(scene_text(scene), "FAILED  assertion `i < n` at scatter.cu:41 on GPU 0");
        assert_omits(scene_text(scene), "Usual causes");
    }
    assert_says(scene_text(scene), "The assertion is the origin");
    assert_says(scene_json(scene), "\"causes\":[\"a failed DEVLOG_ASSERT\"]");
}

static void a_million_failures_fold_into_four_lines(void **state) {
    struct scene *scene = *state;
    scene_fail(scene, scene_site(scene, DEVLOG_SITE_EXPECT, "scatter", 41, "i=%d"), 0, 1000000);
    scene_exit(scene, 0);
    assert_says(scene_text(scene), "Expectation `i < n` failed at least 1000000 times at scatter.cu:41 in scatter\n"
                                   "  block 77 thread 0: i=100\n"
                                   "  block 77 thread 1: i=101\n"
                                   "  block 77 thread 2: i=102\n"
                                   "The process");
    scene->state->failures_exact = 1;
    assert_says(scene_text(scene), "failed 1000000 times");
    assert_says(scene_json(scene), "\"fatal\":false,\"count\":1000000,\"exact\":true");
    assert_says(scene_json(scene), "i=103");
    assert_true(report_is_due(&scene->process));
}

static void an_assertion_with_no_record_is_still_named(void **state) {
    struct scene *scene = *state;
    scene_tally(scene, scene_site(scene, DEVLOG_SITE_ASSERT, "scatter", 41, "i=%d"), 32, 0);
    assert_says(scene_text(scene), "FAILED  assertion");
    assert_says(scene_text(scene), "at least 32 times at scatter.cu:41 in scatter; no values were kept");
}

static void the_hosts_ring_tells_the_ending_wherever_it_stands(void **state) {
    struct scene *scene = *state;
    scene_exit(scene, 3);
    scene->process.rings[0] = scene->gpu;
    scene->process.rings[1] = scene->host;
    assert_says(scene_text(scene), "EXITED  with status 3");
}

static void a_gpus_ring_alone_is_called_killed_only_if_it_was_left_open(void **state) {
    struct scene *scene = *state;
    ring_close(scene->host);
    scene->process.rings[0] = scene->gpu;
    scene->process.ring_count = 1;
    assert_says(scene_text(scene), "KILLED");
    scene->state->ending = RING_SETTLED;
    assert_says(scene_text(scene), "EXITED  or stopped logging, with no status recorded");
}

static void damage_may_hide_an_exit(void **state) {
    struct scene *scene = *state;
    scene->process.damaged = true;
    assert_string_equal(scene_text(scene), "KILLED  by a signal or _exit, unless the damage hides its exit, pid 4121\n"
                                           "No launch was journalled: to name it, use DEVLOG_LAUNCH or devlog run.\n"
                                           "The file is damaged or cut short.\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_error_has_its_words_and_causes),
        SCENE_TEST(a_process_that_called_exec_was_not_killed),
        SCENE_TEST(an_idle_child_that_its_parent_ended_was_not_killed),
        SCENE_TEST(a_timeout_says_whether_the_gpu_has_a_watchdog),
        SCENE_TEST(an_error_outranks_exit_status_zero),
        SCENE_TEST(running_killed_and_exited_differ),
        SCENE_TEST(a_process_that_stopped_logging_was_not_killed),
        SCENE_TEST(an_exit_can_leave_a_kernel_running),
        SCENE_TEST(an_assertion_is_the_origin_with_or_without_an_error),
        SCENE_TEST(a_million_failures_fold_into_four_lines),
        SCENE_TEST(an_assertion_with_no_record_is_still_named),
        SCENE_TEST(the_hosts_ring_tells_the_ending_wherever_it_stands),
        SCENE_TEST(a_gpus_ring_alone_is_called_killed_only_if_it_was_left_open),
        SCENE_TEST(damage_may_hide_an_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
