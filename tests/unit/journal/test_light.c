/* The light journal, which adds nothing to streams or graphs. */
#include "program.h"

#include "inspect/match.h"
#include "journal/slots.h"
#include "preload/entry_points.h"

#include <stdlib.h>

static struct fake_kernel step = {.symbol = "step", .has_statements = true, .parameter_bytes = {4}};

static void launch_step(int32_t number, CUstream stream) {
    wrap_extended(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream, NULL, 0}, (CUfunction)&step, (void *[]){&number},
                  NULL);
}

static void streams_and_graphs_get_only_the_programs_own_work(void **state) {
    (void)state;
    CUstream stream = fake_new_stream();
    launch_step(0, stream);
    const unsigned before = fake_work_count();
    fake_begin_capture(stream);
    launch_step(1, stream);
    launch_step(2, stream);
    CUgraph graph = fake_end_capture(stream);
    CUgraphExec executable = instantiate(graph);
    launch_graph(executable, stream);
    launch_step(3, stream);
    launch_step(4, NULL);
    assert_int_equal(fake_node_count(executable), 2);
    assert_int_equal(fake_work_count() - before, 3);
    struct launch found;
    assert_true(journal_get(program_ring(), 2, &found) && journal_get_node(program_ring(), &found, 2, &found));
    destroy(executable);
    fake_free_graph(graph);
}

static void a_report_claims_no_progress_even_of_launches_that_the_journal_has_dropped(void **state) {
    (void)state;
    for (int32_t i = 0; i < 5000; ++i)
        launch_step(i, NULL);
    assert_string_equal(suspects(), "");
    assert_has(program_report(false), "doesn't know which of its 5000 launches have finished");
    assert_has(program_report(false), "The newest is launch 5000  step");
    assert_has(program_report(true), "\"light\":true,\"finished\":0,\"queued\":0,\"suspects\":[]");
}

static uint64_t stream_of(uint64_t number) {
    struct launch found;
    assert_true(journal_get(program_ring(), number, &found));
    return found.stream;
}

static void a_stream_that_takes_a_destroyed_ones_handle_has_its_own_id(void **state) {
    (void)state;
    CUstream stream = fake_new_stream();
    launch_step(0, stream);
    launch_step(0, stream);
    CALL("cuStreamDestroy", (CUstream))(stream);
    fake_renew_stream(stream);
    launch_step(0, stream);
    assert_int_equal(stream_of(1), stream_of(2));
    assert_int_not_equal(stream_of(2), stream_of(3));
}

/* Stores what an inspection would, of a fault in the launch that has this argument. */
static const char *report_on_fault_in(int32_t number) {
    struct inspected_grid grid = {"step",
                                  "step",
                                  .grid = {1, 1, 1},
                                  .block = {1, 1, 1},
                                  .arguments = (uint8_t *)&number,
                                  .argument_bytes = sizeof number};
    struct inspection inspection = {.gpu = "",
                                    .fault = {FAULT_TRAP, .grid = 1, .place.text = "", .doubt = "", .assertion = ""},
                                    .grids = &grid,
                                    .grid_count = 1};
    inspection_match(&inspection, program_ring(), false);
    struct buffer blob = {0};
    inspection_encode(&blob, &inspection);
    struct ring_state *state = context_state(context_current());
    state->inspection = slots_add_to_heap(context_current(), blob.bytes, blob.size);
    state->inspection_bytes = (uint32_t)blob.size;
    state->inspection_stage = RING_INSPECTED_FAULT;
    buffer_free(&blob);
    return program_report(false);
}

static void a_fault_is_matched_by_its_arguments_and_equal_launches_are_all_suspects(void **state) {
    (void)state;
    for (volatile int32_t i = 0; i < 40; ++i)
        launch_step(i == 30 ? 7 : i % 2, NULL);
    assert_has(report_on_fault_in(7), "Died in launch 31  step");
    assert_has(report_on_fault_in(1), "Died in one of 20 launches with the same kernel");
    assert_has(report_on_fault_in(1), "The newest is launch 40  step  <<<1, 1>>>  stream 1\n  launched by ");
}

static void every_replay_of_a_graph_with_the_node_is_a_suspect(void **state) {
    (void)state;
    CUstream stream = fake_new_stream();
    fake_begin_capture(stream);
    launch_step(1, stream);
    launch_step(2, stream);
    CUgraph graph = fake_end_capture(stream);
    CUgraphExec executable = instantiate(graph);
    for (unsigned i = 0; i < 3; ++i)
        launch_graph(executable, stream);
    assert_has(report_on_fault_in(2), "one of 3 launches");
    assert_has(report_on_fault_in(2), "replay 3, node 2 of 2  step  <<<1, 1>>>");
    destroy(executable);
    fake_free_graph(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(streams_and_graphs_get_only_the_programs_own_work),
        PROGRAM_TEST(a_report_claims_no_progress_even_of_launches_that_the_journal_has_dropped),
        PROGRAM_TEST(a_stream_that_takes_a_destroyed_ones_handle_has_its_own_id),
        PROGRAM_TEST(a_fault_is_matched_by_its_arguments_and_equal_launches_are_all_suspects),
        PROGRAM_TEST(every_replay_of_a_graph_with_the_node_is_a_suspect),
    };
    return setenv("DEVLOG_JOURNAL", "light", 1) != 0 || PROGRAM_RUN(tests);
}
