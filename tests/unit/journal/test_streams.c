/* Launches in streams, as the wrappers journal them. */
#include "program.h"

#include "base/buffer.h"
#include "journal/launches.h"
#include "session/watcher.h"

#include <stdlib.h>

static void kernels_on_a_thousand_streams_all_run_at_once_and_are_all_followed(void **state) {
    (void)state;
    for (unsigned i = 0; i < 1000; ++i)
        launch(i % 2 == 0 ? &holding : &holding_and_logging, fake_new_stream());
    assert_int_equal(holding.started + holding_and_logging.started, 1000);
    assert_int_equal(journal_running(program_ring(), NULL, 0), 1000);
    for (unsigned i = 0; i < 999; ++i)
        fake_finish(i % 2 == 0 ? &holding : &holding_and_logging);
    assert_string_equal(suspects(), "1000 both");
}

static void a_checkpoint_names_the_launch_that_died_though_the_driver_answers_nothing(void **state) {
    (void)state;
    launch(&quick, NULL);
    watcher_pause();
    launch(&other_holding, NULL);
    launch(&holding, NULL);
    launch(&quick, NULL);
    fake_finish(&other_holding);
    fake_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    watcher_resume();
    assert_string_equal(suspects(), "3 holding");
}

static void the_programs_own_wait_shows_that_a_streams_last_launch_is_over(void **state) {
    (void)state;
    CUstream streams[] = {fake_new_stream(), fake_new_stream()};
    launch(&holding, streams[0]);
    launch(&other_holding, streams[1]);
    watcher_pause();
    fake_finish(&holding);
    fake_finish(&other_holding);
    synchronize();
    launch(&holding, streams[0]);
    fake_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    watcher_resume();
    assert_string_equal(suspects(), "3 holding");
}

static void a_chain_keeps_its_overlap_and_each_of_its_launches_is_seen_to_end(void **state) {
    (void)state;
    launch(&holding, NULL);
    for (unsigned i = 0; i < 1001; ++i)
        assert_int_equal(launch_shaped(&holding, NULL, 1, true), CUDA_SUCCESS);
    assert_int_equal(holding.started, 1002);
    for (unsigned i = 0; i < 1000; ++i)
        fake_finish(&holding);
    assert_string_equal(suspects(), "1001 holding, 1002 holding");
    fake_finish(&holding);
    fake_finish(&holding);
    assert_string_equal(suspects(), "");
    assert_false(launches_in_flight(context_current()));
}

static void a_chain_that_waits_for_an_earlier_launch_is_no_suspect(void **state) {
    (void)state;
    launch(&other_holding, NULL);
    launch(&holding, NULL);
    assert_int_equal(launch_shaped(&holding, NULL, 1, true), CUDA_SUCCESS);
    launch(&quick, NULL);
    assert_string_equal(suspects(), "1 other");
    fake_finish(&other_holding);
    assert_string_equal(suspects(), "2 holding, 3 holding");
}

static void a_launch_outlives_its_slot_for_as_long_as_it_is_unfinished(void **state) {
    (void)state;
    launch(&other_holding, NULL);
    launch(&holding, NULL);
    for (unsigned i = program_ring()->geometry.journal_slots + 5000; i > 0; --i)
        launch(&quick, NULL);
    assert_string_equal(suspects(), "1 other");
    fake_finish(&other_holding);
    fake_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_string_equal(suspects(), "2 holding");
}

static void records_name_their_launch_as_the_streams_take_turns(void **state) {
    (void)state;
    CUstream streams[] = {fake_new_stream(), fake_new_stream(), fake_new_stream()};
    for (unsigned i = 0; i < 30; ++i) {
        /* While the first is busy the others need tracks of their own, so their old tags stay in the list. */
        launch(i == 0 ? &holding_and_logging : &logging, streams[i == 0 ? 0 : 1 + i % 2]);
        assert_int_equal(i == 0 ? record_of(&holding_and_logging, 0).launch : record_of(&logging, i - 1).launch, i + 1);
    }
}

static void a_kernel_with_no_tag_does_not_take_that_of_the_launch_before(void **state) {
    (void)state;
    launch(&logging, NULL);
    assert_int_equal(launch_shaped(&logging, NULL, 1, true), CUDA_SUCCESS);
    assert_int_equal(record_of(&logging, 0).launch, 1);
    assert_int_equal(logging.runs[1].tag, logging.runs[0].tag);
    assert_int_equal(record_of(&logging, 1).launch, 0);
}

static void a_running_launch_with_statements_has_its_grid_id(void **state) {
    (void)state;
    launch(&holding_and_logging, NULL);
    struct launch running;
    assert_int_equal(journal_running(program_ring(), &running, 1), 1);
    assert_int_equal(running.grid_id, holding_and_logging.runs[0].grid_id);
}

static void a_launch_belongs_to_the_context_of_its_stream(void **state) {
    (void)state;
    launch(&holding, fake_new_green_stream());
    CUstream far = fake_new_stream_on_second_gpu();
    launch(&other_holding, far);
    assert_string_equal(suspects(), "1 holding");
    assert_int_equal(context_of_stream(far)->ordinal, 1);
    assert_int_equal(context_state(context_of_stream(far))->launch_count, 1);
}

static void a_refused_launch_is_no_suspect_and_hides_none(void **state) {
    (void)state;
    launch(&holding, NULL);
    assert_int_equal(launch_shaped(&quick, NULL, 2000, false), CUDA_ERROR_INVALID_VALUE);
    launch(&other_holding, NULL);
    fake_finish(&holding);
    assert_string_equal(suspects(), "3 other");
}

static void a_long_symbol_is_demangled_as_far_as_it_is_kept(void **state) {
    (void)state;
    struct buffer symbol = {0};
    buffer_add_text(&symbol, "_ZN7cutlass6kernelIJ");
    for (unsigned i = 0; i < 200; ++i)
        buffer_printf(&symbol, "N4cute4TileILi%uEEE", 1000 + i);
    buffer_add_text(&symbol, "EEEvv");
    holding.symbol = buffer_text(&symbol);
    launch(&holding, NULL);
    assert_non_null(strstr(suspects(), "1 cutlass::kernel<cute::Tile<1000>, cute::Tile<1001>, "));
    assert_non_null(strstr(suspects(), "..."));
    buffer_free(&symbol);
}

static void an_error_is_kept_whichever_call_gives_it_first(void **state) {
    (void)state;
    launch(&holding, NULL);
    const struct ring_state *ring = context_state(context_current());
    size_t unused;
    watcher_pause();
    fake_fail(CUDA_ERROR_MISALIGNED_ADDRESS);
    assert_int_equal(CALL("cuMemGetInfo", (size_t *, size_t *))(&unused, &unused), CUDA_ERROR_MISALIGNED_ADDRESS);
    assert_int_equal(ring->error, CUDA_ERROR_MISALIGNED_ADDRESS);
    watcher_resume();
}

static void an_error_is_kept_from_before_a_reset_by_its_oldest_entry_point(void **state) {
    launch(&holding, NULL);
    const struct ring_state *ring = context_state(context_current());
    fake_fail(CUDA_ERROR_ILLEGAL_INSTRUCTION);
    program_reset(state);
    assert_int_equal(ring->error, CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

static void a_forwarded_call_gets_all_its_arguments(void **state) {
    (void)state;
    double sum = 0;
    CALL("cuFakeManyParameters", (double *, long, long, long, long, long, float, float, long, long, long, long, long,
                                  long, long, long, long, long))
    (&sum, 1, 2, 4, 8, 16, 0.5F, 0.25F, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384);
    assert_true(sum == 32767.75);
}

static void no_event_is_queried_while_a_context_is_being_ended(void **state) {
    (void)state;
    launch(&holding, NULL);
    launches_pause_polls();
    fake_finish(&holding);
    synchronize();
    assert_string_equal(suspects(), "1 holding");
    launches_resume_polls();
    assert_string_equal(suspects(), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(kernels_on_a_thousand_streams_all_run_at_once_and_are_all_followed),
        PROGRAM_TEST(a_checkpoint_names_the_launch_that_died_though_the_driver_answers_nothing),
        PROGRAM_TEST(the_programs_own_wait_shows_that_a_streams_last_launch_is_over),
        PROGRAM_TEST(a_chain_keeps_its_overlap_and_each_of_its_launches_is_seen_to_end),
        PROGRAM_TEST(a_chain_that_waits_for_an_earlier_launch_is_no_suspect),
        PROGRAM_TEST(a_launch_outlives_its_slot_for_as_long_as_it_is_unfinished),
        PROGRAM_TEST(records_name_their_launch_as_the_streams_take_turns),
        PROGRAM_TEST(a_kernel_with_no_tag_does_not_take_that_of_the_launch_before),
        PROGRAM_TEST(a_running_launch_with_statements_has_its_grid_id),
        PROGRAM_TEST(a_launch_belongs_to_the_context_of_its_stream),
        PROGRAM_TEST(a_refused_launch_is_no_suspect_and_hides_none),
        PROGRAM_TEST(a_long_symbol_is_demangled_as_far_as_it_is_kept),
        PROGRAM_TEST(an_error_is_kept_whichever_call_gives_it_first),
        PROGRAM_TEST(an_error_is_kept_from_before_a_reset_by_its_oldest_entry_point),
        PROGRAM_TEST(no_event_is_queried_while_a_context_is_being_ended),
        PROGRAM_TEST(a_forwarded_call_gets_all_its_arguments),
    };
    return PROGRAM_RUN(tests);
}
