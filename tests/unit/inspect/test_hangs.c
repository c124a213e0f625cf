/* What real core dumps of hangs give. */
#include "sample_dumps.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static struct inspection inspect(const char *name) {
    struct sample_dump sample;
    sample_dump_open(&sample, name);
    const struct inspection found = sample_inspect(&sample);
    sample_dump_close(&sample);
    assert_int_equal(found.fault.kind, FAULT_NONE);
    return found;
}

static void the_warp_that_spins_comes_before_those_at_the_barrier(void **state) {
    (void)state;
    struct inspection found = inspect("barrier");
    const struct inspected_position *spinning = &found.positions[0];
    const struct inspected_position *held = &found.positions[1];
    assert_int_equal(found.position_count, 2);
    assert_true(spinning->in_loop && !spinning->at_barrier && held->at_barrier);
    assert_int_equal(spinning->place.frames[0].line, sample_line("spin"));
    assert_int_equal(spinning->place.frames[1].line, sample_line("barrier_spin"));
    assert_int_equal(held->place.frames[0].line, sample_line("barrier"));
    assert_int_equal(spinning->warp_indices, 0x4);
    assert_int_equal(held->warp_indices, 0xb);
    assert_int_equal(held->warps, 3);
    assert_int_equal(held->block_count, 1);
    assert_int_equal(held->blocks->index[0], 1);
    assert_int_equal(found.grids->resident_blocks, 1);
    inspection_free(&found);
}

static void a_divergent_warp_is_where_its_slow_lane_is(void **state) {
    (void)state;
    struct inspection found = inspect("one_lane");
    assert_int_equal(found.position_count, 2);
    assert_int_equal(found.positions->place.frames->line, sample_line("spin"));
    assert_int_equal(found.positions->warps, 2);
    assert_int_equal(found.positions->threads, 2);
    inspection_free(&found);
}

static void blocks_that_never_began_are_counted(void **state) {
    (void)state;
    struct inspection found = inspect("oversized");
    assert_int_equal(found.grids->unbegun_blocks, 3);
    assert_int_equal(found.grids->resident_blocks, found.grids->grid[0] - 3);
    /* The warps were caught all round their loop, and some with their waiting lanes in front. */
    assert_int_equal(found.position_count, 1);
    assert_int_equal(found.positions->blocks_in_all, found.grids->resident_blocks);
    inspection_free(&found);
}

static void blocks_that_may_have_finished_are_not(void **state) {
    enum { GRIDS = 12, GRID_X_AT = 72 };
    struct sample_dump sample;
    (void)state;
    sample_dump_open(&sample, "barrier");
    sample_section(&sample, GRIDS)[GRID_X_AT] = 200;
    struct inspection found = sample_inspect(&sample);
    assert_int_equal(found.grids->grid[0], 200);
    assert_int_equal(found.grids->unbegun_blocks, 0);
    inspection_free(&found);
    sample_dump_close(&sample);
}

static void without_line_information_warps_are_grouped_by_offset(void **state) {
    (void)state;
    struct inspection with = inspect("barrier");
    struct inspection without = inspect("bare_barrier");
    assert_int_equal(without.position_count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(without.positions[i].place.frames->line, 0);
        assert_int_equal(without.positions[i].place.offset, with.positions[i].place.offset);
    }
    inspection_free(&with);
    inspection_free(&without);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_warp_that_spins_comes_before_those_at_the_barrier),
        cmocka_unit_test(a_divergent_warp_is_where_its_slow_lane_is),
        cmocka_unit_test(blocks_that_never_began_are_counted),
        cmocka_unit_test(blocks_that_may_have_finished_are_not),
        cmocka_unit_test(without_line_information_warps_are_grouped_by_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
