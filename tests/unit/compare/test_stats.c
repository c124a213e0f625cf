/* The statistics that only a kernel's records have. tests/cli/test_comparing.py covers the rest. */
#include "compare/stats.h"
#include "fixture.h"
#include "staged.h"

static void sum_up(struct fixture *fixture, struct staged *run) {
    struct merge merge = {0};
    staged_end(run);
    assert_true(merge_add(&merge, source_open(fixture->path, &fixture->problem), &fixture->problem));
    struct stats *stats = stats_open(&merge, &FILTER_ALL);
    stats_add_text(&fixture->text, stats, &(struct text_style){0});
    stats_add_json(&fixture->text, stats);
    stats_close(stats);
    merge_close(&merge);
}

static void spans_are_summed_up_for_each_warp_of_a_block(void **state) {
    struct fixture *fixture = *state;
    struct staged run = staged_begin(fixture->path);
    const struct site *site = sample_site(run.gpu, (struct statement){.kind = DEVLOG_SITE_SPAN, .format = "tile"});
    for (uint32_t block = 0; block < 2; block++) {
        staged_add(&run, site, (struct warp_at){1, block, 0, 1, 0}, (uint32_t[]){0, 0, 100 + 200 * block, 0});
        staged_add(&run, site, (struct warp_at){1, block, 4, 1, 0}, (uint32_t[]){0, 0, 50000, 0});
    }
    sum_up(fixture, &run);
    const char *text = fixture_take_text(fixture);
    assert_contains(text, "  time    spans     total       min      mean       max\n"
                          "  all         4  100.4 us    100 ns  25.10 us  50.00 us\n"
                          "  warp 0      2    400 ns    100 ns    200 ns    300 ns\n"
                          "  warp 4      2  100.0 us  50.00 us  50.00 us  50.00 us\n");
    assert_contains(text, "\"by_warp\":[{\"warp\":0,\"count\":2,\"total_ns\":400,\"min_ns\":100,\"max_ns\":300,"
                          "\"mean_ns\":200.0},{\"warp\":4,");
}

static void each_lane_and_each_component_of_a_vector_counts(void **state) {
    struct fixture *fixture = *state;
    struct staged run = staged_begin(fixture->path);
    const struct site *site =
        sample_site(run.gpu, (struct statement){.written = "format, v", .format = "%v", .types = {TYPE(F16, 2)}});
    const uint32_t one = 0x3c00, two = 0x4000, nan = 0x7e00;
    staged_add(&run, site, (struct warp_at){7, 3, 1, 0x11, 0}, (uint32_t[]){one, two, two, nan});
    sum_up(fixture, &run);
    assert_contains(fixture_take_text(fixture), "  v.x            2    1    2   1.5    0    0\n"
                                                "  v.y            2    2    2     2    1    0\n"
                                                "  The first NaN logged is v.y in launch 7 block 3 thread 36.\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(spans_are_summed_up_for_each_warp_of_a_block),
                                       FIXTURE_TEST(each_lane_and_each_component_of_a_vector_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
