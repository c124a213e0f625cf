/* What statements leave beside the log: sites, failures, bars and marks. */
#include "render/message.h"
#include "rig.h"
#include "ring/failures.h"
#include "ring/marks.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void arguments_are_named_by_their_expressions(void **state) {
    (void)state;
    static const char *const names[] = {"lane", "table[0][1]", "sum<1, 2>()", "lane#2",
                                        "','",  "\"a,b\"",     "1'000",       "lane < 2"};
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    const struct warp warp = rig_warp(rig, 1);
    warp_run(&warp, log_awkward_names, NULL);
    const struct site *site = site_next(rig->store.ring, 0);
    assert_non_null(site);
    assert_string_equal(site->function, "log_awkward_names");
    assert_string_equal(site->format, "%d, %d \", %d %d %c %s %d %d");
    assert_int_equal(site->argument_count, 8);
    for (size_t i = 0; i < 8; ++i)
        assert_string_equal(site->arguments[i].name, names[i]);
    assert_null(site_next(rig->store.ring, site->number));
    rig_close(rig);
}

static void a_file_that_was_let_go_takes_no_more_than_it_has_room_for(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    store_let_go(&rig->store);
    assert_int_equal(store_heap_add(&rig->store, "name", sizeof "name"), 0);
    rig_close(rig);
}

static void describe_failure(const struct failure *failure, void *text) {
    buffer_printf(text, "%s x%llu:", failure->site->expression, (unsigned long long)failure->count);
    for (uint32_t i = 0; i < failure->record_count; ++i) {
        buffer_add_char(text, ' ');
        message_add_formatted(text, &failure->records[i]);
    }
}

static void a_flood_never_pushes_out_the_first_failures(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    struct warp warp = rig_warp(rig, UINT32_MAX);
    warp_run(&warp, expect_lane_below, &(uint32_t){30});
    for (int i = 0; i < 10; ++i)
        assert_int_equal(warp_run(&warp, expect_lane_below, &(uint32_t){7}), 0);
    warp.lanes = 1;
    for (int i = 0; i < 10000; ++i)
        rig_log(rig, &warp, SHAPE_STRINGS);

    struct ring *file = rig_open_file(rig);
    struct buffer text = {0};
    failures_visit(file, describe_failure, &text);
    assert_string_equal(buffer_text(&text),
                        "lane < *static_cast<uint32_t *>(limit) x252: lane 30 lane 7 lane 7 lane 7");
    buffer_free(&text);
    ring_close(file);
    rig_close(rig);
}

static void samples_come_from_different_warps_unless_the_grid_has_only_one(void **state) {
    (void)state;
    for (uint32_t threads = 32; threads <= 1024; threads *= 32) {
        struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
        struct warp warp = rig_warp(rig, 0xff);
        warp.block_size[0] = threads;
        /* This is enough failures for the count of samples to wrap. */
        for (uint32_t turn = 0; turn < 300; ++turn) {
            warp.lanes = turn < 4 ? 0xff : 0x80;
            warp_run(&warp, expect_lane_below, &(uint32_t){turn < 4 ? 5 - turn : 0});
        }
        struct buffer text = {0};
        failures_visit(rig->store.ring, describe_failure, &text);
        assert_string_equal(strstr(buffer_text(&text), " x"), threads == 32 ? " x314: lane 5 lane 6 lane 7 lane 4"
                                                                            : " x314: lane 5 lane 4 lane 3 lane 2");
        assert_int_equal((uint32_t)(rig->log->ticket >> 32) - rig->store.ring->geometry.first_count, 4);
        buffer_free(&text);
        rig_close(rig);
    }
}

static void count_failures(const struct failure *failure, void *count) {
    *(uint64_t *)count += failure->count;
}

static bool out_of_memory;

/* The link wraps calloc and realloc with these. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);

void *__wrap_calloc(size_t count, size_t size) {
    return out_of_memory ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *old, size_t size) {
    return out_of_memory ? NULL : __real_realloc(old, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void failures_are_listed_when_memory_has_run_out(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    const struct warp warp = rig_warp(rig, 0xff);
    warp_run(&warp, expect_lane_below, &(uint32_t){5});
    rig->control->channels[DEVLOG_CHANNEL_KEPT].limit = 0; /* The next statement keeps no values. */
    warp_run(&warp, assert_lane_below, &(uint32_t){6});
    for (const struct site *site = site_next(rig->store.ring, 0); site != NULL;)
        site = site_next(rig->store.ring, site->number);
    uint64_t count = 0;
    out_of_memory = true;
    failures_visit(rig->store.ring, count_failures, &count);
    out_of_memory = false;
    assert_int_equal(count, 3 + 2);
    rig_close(rig);
}

struct bar {
    uint64_t records;
    uint64_t done;
    uint64_t round;
    uint64_t rounds_ended;
};

static struct bar run_bar(uint32_t lanes, struct bar_step step, unsigned calls) {
    static struct values values;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    struct reader *reader = reader_open(rig->store.ring);
    const struct warp warp = rig_warp(rig, lanes);
    struct bar bar = {0};
    while (calls-- > 0) {
        warp_run(&warp, add_to_bar, &step);
        for (const struct entry *entry; (entry = reader_peek(reader)) != NULL; reader_advance(reader)) {
            record_values(&(struct devlog_record){entry, 0, 0}, &values);
            assert_int_equal(values.of[1].bits[0], step.total);
            assert_true(values.of[2].bits[0] > bar.round || values.of[0].bits[0] > bar.done);
            bar = (struct bar){bar.records + 1, values.of[0].bits[0], values.of[2].bits[0], bar.rounds_ended};
            bar.rounds_ended += bar.done == step.total;
        }
    }
    reader_close(reader);
    rig_close(rig);
    return bar;
}

static void a_bar_records_steps_and_ends_each_round_exactly_full(void **state) {
    (void)state;
    const struct bar long_bar = run_bar(1, (struct bar_step){1, 100003}, 100003);
    assert_in_range(long_bar.records, 256, 513);
    assert_int_equal(long_bar.done, 100003);

    const struct bar rounds = run_bar(0x1f, (struct bar_step){UINT64_C(1) << 33, UINT64_C(20) << 33}, 13);
    assert_int_equal(rounds.rounds_ended, 3);
    assert_int_equal(rounds.round, 3);
    assert_int_equal(rounds.done, UINT64_C(5) << 33);

    /* One warp can end several rounds at once. */
    const struct bar tiny = run_bar(UINT32_MAX, (struct bar_step){1, 8}, 2);
    assert_int_equal(tiny.round, 7);
    assert_int_equal(tiny.done, 8);
    assert_int_equal(run_bar(1, (struct bar_step){1, 0}, 3).records, 0);
}

struct tour_notes {
    struct rig *rig;
    struct buffer text;
};

static void describe_sighting(const struct sighting *sighting, void *text) {
    buffer_printf(text, " %s %x block %u warp %u ", sighting->inside ? "in" : "past", sighting->lanes,
                  sighting->entry.block[0], sighting->entry.warp);
    message_add_formatted(text, &(struct devlog_record){&sighting->entry, 0, 0});
    buffer_add_char(text, '\n');
}

static void look(const char *stage, void *user) {
    struct tour_notes *notes = user;
    struct ring *file = rig_open_file(notes->rig);
    buffer_add_text(&notes->text, stage);
    marks_visit(file, describe_sighting, &notes->text);
    ring_close(file);
}

static void check_tour(struct rig *rig) {
    struct tour_notes notes = {rig, {0}};
    struct warp warp = rig_warp(notes.rig, UINT32_MAX);
    warp.slot = 2;
    warp.index = 3;
    /* The second block finds the slot as the first left it. */
    for (warp.block[0] = 8; warp.block[0] <= 9; ++warp.block[0]) {
        notes.text.size = 0;
        warp_run(&warp, tour_marks, &(struct mark_tour){look, &notes});
    }
    assert_string_equal(buffer_text(&notes.text), "inner in ffff block 9 warp 3 inner a role with a l... -5\n"
                                                  "outer in ffff block 9 warp 3 outer 7\n"
                                                  "past past 0 block 9 warp 3 outer 7\n");
    buffer_free(&notes.text);
    rig_close(notes.rig);
}

static void a_warp_is_seen_at_its_innermost_mark_with_the_lanes_still_there(void **state) {
    (void)state;
    check_tour(rig_open(DEVLOG_FULL_WAIT));
}

static struct rig *overflowing_rig(void) {
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    rig_fill_sites(rig);
    rig->store.ring->header->words.overflow_wanted = 1;
    rig_serve_overflow(rig);
    return rig;
}

static void marks_and_failures_work_in_the_overflow_table(void **state) {
    (void)state;
    check_tour(overflowing_rig());
    for (uint32_t site = 0; site < DEVLOG_SITE_LIMIT; ++site)
        assert_int_equal(devlog_mark_tag(site), site % 255 + 1);

    struct rig *rig = overflowing_rig();
    const struct warp warp = rig_warp(rig, UINT32_MAX);
    warp_run(&warp, expect_lane_below, &(uint32_t){30});
    warp_run(&warp, expect_lane_below, &(uint32_t){7});
    struct ring *file = rig_open_file(rig);
    struct buffer text = {0};
    failures_visit(file, describe_failure, &text);
    assert_string_equal(buffer_text(&text), "lane < *static_cast<uint32_t *>(limit) x27: lane 30 lane 7");
    buffer_free(&text);
    ring_close(file);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_are_named_by_their_expressions),
        cmocka_unit_test(a_file_that_was_let_go_takes_no_more_than_it_has_room_for),
        cmocka_unit_test(a_flood_never_pushes_out_the_first_failures),
        cmocka_unit_test(samples_come_from_different_warps_unless_the_grid_has_only_one),
        cmocka_unit_test(failures_are_listed_when_memory_has_run_out),
        cmocka_unit_test(marks_and_failures_work_in_the_overflow_table),
        cmocka_unit_test(a_bar_records_steps_and_ends_each_round_exactly_full),
        cmocka_unit_test(a_warp_is_seen_at_its_innermost_mark_with_the_lanes_still_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
