/* How a diff matches launches, ranks and GPUs, what it calls first, and what it makes of gaps and samples. */
#include "fixture.h"
#include "staged.h"

#include <stdio.h>

static struct compared compared;
static struct staged runs[SIDES];
static const struct site *xs[SIDES]; /* The statement "x %u", in each run's GPU. */
static char paths[SIDES][128];

static const struct site *statement(struct ring *ring, const char *format, uint32_t line) {
    return sample_site(
        ring, (struct statement){.format = format, .written = "format, x", .line = line, .types = {TYPE(U32, 1)}});
}

static void begin(struct fixture *fixture) {
    static unsigned files;
    for (size_t side = 0; side < SIDES; side++) {
        (void)snprintf(paths[side], sizeof paths[side], "%s/%u.dlog", fixture->folder, files++);
        runs[side] = staged_begin(paths[side]);
        xs[side] = statement(runs[side].gpu, "x %u", 20);
    }
}

static void end(void) {
    for (size_t side = 0; side < SIDES; side++) {
        staged_end(&runs[side]);
        compared_add(&compared, side, paths[side]);
    }
}

static void log_in(size_t side, const struct site *site, struct warp_at at, uint32_t value) {
    staged_add(&runs[side], site, at, &value);
}

static void log_x(size_t side, uint64_t launch, uint32_t value) {
    log_in(side, xs[side], (struct warp_at){.launch = launch}, value);
}

static void launch_and_log(size_t side, const char *kernel, uint32_t value) {
    log_x(side, staged_launch(&runs[side], kernel), value);
}

/* Ends both runs and compares them. The text must hold each part, up to a NULL. */
static void assert_diff(struct diff_options options, enum diff_verdict verdict, const char *const *parts) {
    end();
    const struct diff *diff = compared_run(&compared, options);
    for (; *parts != NULL; parts++)
        assert_contains(compared_text(&compared), *parts);
    assert_int_equal(diff_verdict(diff), verdict);
    compared_close(&compared);
}

#define ASSERT_DIFF(verdict, ...)                                                                                      \
    assert_diff((struct diff_options){0}, verdict, (const char *const[]){__VA_ARGS__, NULL})

static void a_launch_of_a_kernel_that_never_logs_shifts_nothing(void **state) {
    begin(*state);
    staged_launch(&runs[SIDE_B], "clear()");
    for (uint32_t i = 0; i < 3; i++) {
        launch_and_log(SIDE_A, "void add<float>()", i);
        launch_and_log(SIDE_B, "void add<half>()", i == 2 ? 7 : i);
        staged_launch(&runs[SIDE_B], "clear()");
    }
    ASSERT_DIFF(DIFF_DIFFER, "in launch 3 block 0 thread 0 of add<float>()", "launch 6 block 0 thread 0: x 7",
                "x is 2 in A and 7 in B: off by 5\n", "1 of 3 records differs");
}

static void the_same_record_in_another_launch_of_its_kernel_is_a_difference(void **state) {
    begin(*state);
    for (size_t side = 0; side < SIDES; side++) {
        staged_launch(&runs[side], "add()");
        staged_launch(&runs[side], "add()");
        log_x(side, 2 - side, 5);
    }
    ASSERT_DIFF(DIFF_DIFFER, "in launch 1 ", "A: no such record", "1 record is only in A, 1 record is only in B");
}

static void without_numbers_launches_are_matched_in_order_of_grid_id(void **state) {
    begin(*state);
    runs[SIDE_B].unnumbered = true;
    runs[SIDE_B].grid_offset = 40;
    for (uint32_t i = 1; i <= 3; i++) {
        launch_and_log(SIDE_A, "add()", i);
        log_x(SIDE_B, 2 * (4 - i), 4 - i);
    }
    ASSERT_DIFF(DIFF_AGREE, "agree in 3 records", "matched in order");
}

static void a_graphs_earlier_replay_comes_before_its_earlier_node(void **state) {
    begin(*state);
    for (size_t side = 0; side < SIDES; side++)
        for (uint64_t launch = 1; launch <= 2; launch++)
            for (uint32_t node = 1; node <= 2; node++)
                log_in(side, xs[side], (struct warp_at){.launch = launch, .node = side == SIDE_A ? node : 3 - node},
                       side == SIDE_B && (launch == 2 || node == 1));
    ASSERT_DIFF(DIFF_DIFFER, "in launch 1 node 2 ", "3 of 4 records differ");
}

/* Block 0's total is wrong only because block 1's third step was. */
static void the_first_difference_is_the_one_after_the_fewest_steps(void **state) {
    begin(*state);
    for (uint32_t side = 0; side < SIDES; side++) {
        for (uint32_t block = 0; block < 2; block++)
            for (uint32_t step = 0; step < 4; step++)
                log_in(side, xs[side], (struct warp_at){1, block, 0, 1, 0}, block == 1 && step == 2 ? side : 0);
        log_in(side, statement(runs[side].gpu, "total %u", 5), (struct warp_at){.launch = 1}, side);
    }
    ASSERT_DIFF(DIFF_DIFFER, "first differ at scatter.cu:20 \"x %u\"\n  in launch 1 block 1 thread 0, occurrence 3\n");
}

/* B's block 1 logs a bad index and faults, before block 0 has logged anything. */
static void what_a_run_that_died_never_logged_comes_after_what_it_got_wrong(void **state) {
    for (int died = 0; died < 2; died++) {
        begin(*state);
        runs[SIDE_B].gpu->header->state.error = died ? 700 : 0;
        log_x(SIDE_A, 1, 0);
        log_in(SIDE_A, xs[SIDE_A], (struct warp_at){.launch = 1, .block = 1}, 1);
        log_in(SIDE_B, xs[SIDE_B], (struct warp_at){.launch = 1, .block = 1}, 999);
        if (died)
            ASSERT_DIFF(DIFF_DIFFER, "x is 1 in A and 999 in B", "B had a fault or ended abruptly, which may");
        else
            ASSERT_DIFF(DIFF_DIFFER, "B: no such record");
    }
}

static void host_code_is_first_only_if_it_logged_before_the_launch_did(void **state) {
    for (int before = 0; before < 2; before++) {
        begin(*state);
        for (uint32_t side = 0; side < SIDES; side++) {
            if (!before)
                log_x(side, 1, side);
            log_in(side, statement(runs[side].host, "seed %u", 90), (struct warp_at){.block = 100 + side}, side);
            if (before)
                log_x(side, 1, side);
        }
        ASSERT_DIFF(DIFF_DIFFER, before ? "first differ at scatter.cu:90" : "first differ at scatter.cu:20");
    }
}

static void a_statement_of_one_run_is_a_difference_unless_it_is_left_out(void **state) {
    for (int common = 0; common < 2; common++) {
        begin(*state);
        log_in(SIDE_B, statement(runs[SIDE_B].gpu, "new %u", 30), (struct warp_at){.launch = 1}, 0);
        log_x(SIDE_A, 1, 1);
        log_x(SIDE_B, 1, 2);
        assert_diff((struct diff_options){.common = common}, DIFF_DIFFER,
                    (const char *const[]){common ? "first differ at scatter.cu:20" : "first differ at scatter.cu:30",
                                          common ? "had no part in this" : "--common", NULL});
    }
}

static void set_identity(struct staged *run, int32_t rank, int32_t device) {
    run->gpu->header->identity.device = run->gpu->identity.device = device;
    for (struct ring *ring = run->host; ring != NULL; ring = ring == run->host ? run->gpu : NULL) {
        ring->header->identity.rank = ring->identity.rank = rank;
        ring->header->identity.pid = ring->identity.pid = 100 * device + 7;
    }
}

static void ranks_are_matched_by_number_whatever_their_gpus_and_the_earliest_launch_is_first(void **state) {
    for (int32_t i = 0; i < 2; i++) {
        begin(*state);
        for (uint32_t side = 0; side < SIDES; side++) {
            const int32_t rank = side == SIDE_A ? i : 1 - i;
            set_identity(&runs[side], rank, i);
            log_x(side, 1, rank == 1 ? 10 + side : 0);
            log_x(side, 2, 20 + side);
        }
        if (i == 0)
            end();
    }
    ASSERT_DIFF(DIFF_DIFFER, "x is 10 in A and 11 in B", "3 of 4 records differ");
}

static void a_difference_before_a_gap_is_certain_and_one_after_it_is_not(void **state) {
    for (int before = 0; before < 2; before++) {
        begin(*state);
        for (uint32_t side = 0; side < SIDES; side++) {
            log_x(side, 1, before ? side : 0);
            if (side == SIDE_B)
                staged_lose(&runs[side], runs[side].gpu, 40);
            log_x(side, 1, 5 + side);
        }
        if (before)
            ASSERT_DIFF(DIFF_DIFFER, "x is 0 in A and 1 in B", "B lost 40 records, so devlog can't be sure");
        else
            ASSERT_DIFF(DIFF_UNSURE, "They may differ at", "x is 5 in A and 6 in B", "B lost 40 records.");
    }
}

/* As in a ring that has wrapped: launch 1 is gone, launch 2 may be in part, and launch 3 began after the gap. */
static void a_launch_that_began_after_the_last_gap_is_certain(void **state) {
    for (uint32_t wrong = 2; wrong <= 3; wrong++) {
        begin(*state);
        staged_launch(&runs[SIDE_B], "add()");
        staged_lose(&runs[SIDE_B], runs[SIDE_B].gpu, 1);
        for (uint32_t launch = 1; launch <= 3; launch++) {
            launch_and_log(SIDE_A, "add()", 0);
            if (launch > 1)
                launch_and_log(SIDE_B, "add()", launch == wrong);
        }
        ASSERT_DIFF(wrong == 3 ? DIFF_DIFFER : DIFF_UNSURE, "x is 0 in A and 1 in B", "1 record couldn't be checked");
    }
}

static void launches_that_overlap_and_have_no_numbers_are_in_doubt_even_before_a_gap(void **state) {
    begin(*state);
    runs[SIDE_A].unnumbered = runs[SIDE_B].unnumbered = true;
    log_x(SIDE_A, 2, 2);
    log_x(SIDE_A, 1, 1);
    log_x(SIDE_B, 2, 2);
    staged_lose(&runs[SIDE_B], runs[SIDE_B].gpu, 1);
    ASSERT_DIFF(DIFF_UNSURE, "can't be sure");
}

static void fail_in_blocks(size_t side, uint32_t first_block, uint64_t failures) {
    const struct site *site = sample_site(runs[side].gpu, (struct statement){.kind = DEVLOG_SITE_EXPECT,
                                                                             .written = "i < n, format, i",
                                                                             .format = "%u",
                                                                             .types = {TYPE(U32, 1)}});
    for (uint32_t block = first_block; block < first_block + DEVLOG_KEPT_FAILURES; block++)
        log_in(side, site, (struct warp_at){.launch = 1, .block = block}, block);
    ring_patch(runs[side].gpu, site_offset(runs[side].gpu, site->number), &failures, sizeof failures);
}

static void failures_are_compared_by_count_where_chance_chose_the_records(void **state) {
    begin(*state);
    fail_in_blocks(SIDE_A, 0, 100);
    fail_in_blocks(SIDE_B, 2, 100);
    ASSERT_DIFF(DIFF_AGREE, "agree in 2 records", "4 records had no match");

    begin(*state);
    fail_in_blocks(SIDE_A, 0, 100);
    fail_in_blocks(SIDE_B, 2, 120);
    ASSERT_DIFF(DIFF_DIFFER, "`i < n`: failed 100 times in A and 120 times in B");

    begin(*state);
    runs[SIDE_A].gpu->header->state.failures_exact = false;
    fail_in_blocks(SIDE_A, 0, 100);
    fail_in_blocks(SIDE_B, 2, 120);
    ASSERT_DIFF(DIFF_UNSURE, "failed at least 100 times in A");

    begin(*state);
    fail_in_blocks(SIDE_A, 0, DEVLOG_KEPT_FAILURES);
    fail_in_blocks(SIDE_B, 2, DEVLOG_KEPT_FAILURES);
    ASSERT_DIFF(DIFF_DIFFER, "B: no such record");
}

static void a_count_that_threads_share_may_pick_any_of_them(void **state) {
    begin(*state);
    for (uint32_t side = 0; side < SIDES; side++) {
        xs[side] = sample_site(
            runs[side].gpu, (struct statement){.kind = DEVLOG_SITE_SAMPLED, .format = "%u", .types = {TYPE(U32, 1)}});
        log_x(side, 1, side);
        log_in(side, xs[side], (struct warp_at){.launch = 1, .block = 1 + side}, 0);
    }
    ASSERT_DIFF(DIFF_AGREE, "3 records had no match");
}

static void numbers_are_compared_by_value_whatever_their_types(void **state) {
    static const struct {
        uint8_t types[SIDES];
        uint32_t words[SIDES][2];
        double relative;
        const char *difference;
    } cases[] = {
        {{TYPE(F32, 1), TYPE(F16, 1)}, {{0x3fc00000}, {0x3e00}}, 0, NULL},
        {{TYPE(F32, 1), TYPE(F16, 1)}, {{0x3dcccccd}, {0x2e66}}, 1e-3, NULL},
        {{TYPE(F32, 1), TYPE(F16, 1)}, {{0x3dcccccd}, {0x2e66}}, 1e-4, "off by 2.44156e-05, relative 0.000244\n"},
        {{TYPE(F32, 1), TYPE(BF16, 1)}, {{0xffc00001}, {0x7fc0}}, 0, NULL},
        {{TYPE(F32, 1), TYPE(F32, 1)}, {{0x80000000}, {0}}, 0, NULL},
        {{TYPE(F32, 1), TYPE(F32, 1)}, {{0x7f800000}, {0x7f7fffff}}, 1, "x is inf in A"},
        {{TYPE(F32, 1), TYPE(F32, 1)}, {{0x3f800000}, {0x7fc00000}}, 1, "x is 1 in A and nan in B\n"},
        {{TYPE(I32, 1), TYPE(I64, 1)}, {{UINT32_MAX}, {UINT32_MAX, UINT32_MAX}}, 0, NULL},
        {{TYPE(I64, 1), TYPE(U64, 1)}, {{UINT32_MAX, UINT32_MAX}, {UINT32_MAX, UINT32_MAX}}, 0, "x is -1 in A"},
        {{TYPE(U64, 1), TYPE(U64, 1)}, {{1, 1U << 31}, {2, 1U << 31}}, 1, "off by 1\n"},
        {{TYPE(U32, 2), TYPE(I32, 2)}, {{1, 2}, {1, 3}}, 0, "x.y is 2 in A and 3 in B"},
        {{TYPE(U32, 2), TYPE(U32, 1)}, {{1, 2}, {1}}, 0, "x is (1, 2) in A and 1 in B"},
        {{TYPE(POINTER, 1), TYPE(POINTER, 1)}, {{0x1000}, {0x2000}}, 0, NULL},
        {{TYPE(POINTER, 1), TYPE(POINTER, 1)}, {{0x1000}, {0}}, 0, "and (nil) in B"},
        {{TYPE(STRING, 1), TYPE(STRING, 1)}, {{2, 0x6261}, {2, 0x7a7a6261}}, 0, NULL},
        {{TYPE(STRING, 1), TYPE(STRING, 1)}, {{2, 0x6261}, {2 | DEVLOG_STRING_CUT, 0x6261}}, 0, "\"ab...\" in B"},
        {{TYPE(STRING, 1), TYPE(STRING, 1)}, {{0}, {DEVLOG_STRING_NULL}}, 0, "x is \"\" in A and (null) in B"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        begin(*state);
        for (size_t side = 0; side < SIDES; side++) {
            const struct statement any = {.format = "%v", .written = "format, x", .types = {cases[i].types[side]}};
            staged_add(&runs[side], sample_site(runs[side].gpu, any), (struct warp_at){.launch = 1},
                       cases[i].words[side]);
        }
        assert_diff((struct diff_options){.tolerance.relative = cases[i].relative},
                    cases[i].difference != NULL ? DIFF_DIFFER : DIFF_AGREE,
                    (const char *const[]){cases[i].difference, NULL});
    }
}

static void an_array_that_is_partly_lost_differs_only_in_what_is_left(void **state) {
    struct fixture *fixture = *state;
    static const struct value_shape list[] = {
        {.kind = DEVLOG_SHAPE_LIST, .bytes = 4, .nodes = 2},
        {.kind = DEVLOG_SHAPE_SCALAR, .scalar = DEVLOG_SCALAR_U32, .components = 1, .bytes = 4, .nodes = 1}};
    const struct site site = {
        .kind = DEVLOG_SITE_LOG,
        .word_count = DEVLOG_SEQUENCE_WORDS,
        .sequence_count = 1,
        .argument_count = 1,
        .arguments = {{.scalar = DEVLOG_SCALAR_COMPOSITE, .word_count = DEVLOG_SEQUENCE_WORDS, .shape = list}}};
    for (uint32_t second = 2; second <= 3; second++) {
        const uint32_t whole[] = {12, 3, 0, 1, 2, 3}, part[] = {12, 3, 0, 1, second};
        struct entry a = sample_entry(fixture->gpu, &site, 1, whole), b = sample_entry(fixture->gpu, &site, 1, part);
        a.body_bytes = sizeof whole;
        b.body_bytes = sizeof part;
        assert_false(entries_hold_the_same(&b, &b));
        const struct devlog_record one = record_of_lane(&a, 0), other = record_of_lane(&b, 0);
        const struct values_verdict found = values_compare(&one, &other, &(struct tolerance){0}, NULL, NULL);
        assert_true(found.lost && !found.cut);
        assert_int_equal(found.different, second != 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_array_that_is_partly_lost_differs_only_in_what_is_left),
        FIXTURE_TEST(a_launch_of_a_kernel_that_never_logs_shifts_nothing),
        FIXTURE_TEST(the_same_record_in_another_launch_of_its_kernel_is_a_difference),
        FIXTURE_TEST(without_numbers_launches_are_matched_in_order_of_grid_id),
        FIXTURE_TEST(a_graphs_earlier_replay_comes_before_its_earlier_node),
        FIXTURE_TEST(the_first_difference_is_the_one_after_the_fewest_steps),
        FIXTURE_TEST(what_a_run_that_died_never_logged_comes_after_what_it_got_wrong),
        FIXTURE_TEST(host_code_is_first_only_if_it_logged_before_the_launch_did),
        FIXTURE_TEST(a_statement_of_one_run_is_a_difference_unless_it_is_left_out),
        FIXTURE_TEST(ranks_are_matched_by_number_whatever_their_gpus_and_the_earliest_launch_is_first),
        FIXTURE_TEST(a_difference_before_a_gap_is_certain_and_one_after_it_is_not),
        FIXTURE_TEST(a_launch_that_began_after_the_last_gap_is_certain),
        FIXTURE_TEST(launches_that_overlap_and_have_no_numbers_are_in_doubt_even_before_a_gap),
        FIXTURE_TEST(failures_are_compared_by_count_where_chance_chose_the_records),
        FIXTURE_TEST(a_count_that_threads_share_may_pick_any_of_them),
        FIXTURE_TEST(numbers_are_compared_by_value_whatever_their_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
