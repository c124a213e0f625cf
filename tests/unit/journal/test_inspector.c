/* What the library does while the driver writes a core dump, and what it makes of one. The dumps are real. */
#include "program.h"

#include "base/clock.h"
#include "inspect/match.h"
#include "journal/gate.h"
#include "preload/entry_points.h"
#include "sample_dumps.h"
#include "session/inspector.h"
#include "session/shutdown.h"
#include "session/watcher.h"

#include <unistd.h>

static struct fake_kernel loader = {.symbol = "_Z4loadPiPKiS1_", .holds = true};
static int on_host;

static int set_up(void **state) {
    const int failed = program_set_up(state);
    inspector_after_driver_init();
    return failed;
}

static void launch_loader(CUstream stream) {
    assert_int_equal(
        wrap_extended(&(CUlaunchConfig){2, 1, 1, 128, 1, 1, 0, stream, NULL, 0}, (CUfunction)&loader, NULL, NULL),
        CUDA_SUCCESS);
}

static void copy_to(void *destination, CUstream stream) {
    assert_int_equal(CALL("cuMemcpyDtoHAsync", (void *, CUdeviceptr, size_t, CUstream))(destination, 0, 4, stream),
                     CUDA_SUCCESS);
}

/* The driver can't let the GPU run on until its dump has been read, and by then the gates are closed. */
static int begin_dump(void) {
    const int fd = fake_open_dump();
    assert_true(fd >= 0);
    for (const int64_t deadline_ns = clock_steady_ns() + 10 * NS_PER_S; !gates_are_closed(); clock_sleep_ns(NS_PER_MS))
        assert_true(clock_steady_ns() < deadline_ns);
    return fd;
}

static void write_dump(int fd, const char *name, double share) {
    struct sample_dump sample;
    sample_dump_open(&sample, name);
    const size_t size = (size_t)((double)sample.size * share);
    assert_int_equal(write(fd, sample.bytes, size), size);
    sample_dump_close(&sample);
    close(fd);
}

/* Writes a share of a dump, has the driver give `error`, and returns what the program is told. */
static CUresult end_dump(int fd, const char *name, double share, CUresult error) {
    write_dump(fd, name, share);
    fake_fail(error);
    return CALL("cuCtxSynchronize", (void))();
}

static const char *problem(void) {
    return (const char *)context_current()->store.ring->heap + context_state(context_current())->inspection_problem;
}

static struct inspection stored_inspection(void) {
    const struct ring_state *state = context_state(context_current());
    struct inspection inspection;
    struct problem ignored;
    assert_true(inspection_decode(context_current()->store.ring->heap + state->inspection, state->inspection_bytes,
                                  &inspection, &ignored));
    return inspection;
}

static void a_healthy_program_passes_every_gate(void **state) {
    (void)state;
    CUstream stream = fake_new_stream();
    launch(&holding, stream);
    copy_to(&on_host, stream);
    launch(&quick, stream);
    fake_finish(&holding);
    synchronize();
    assert_int_equal(fake_copies_to(&on_host), 1);
    assert_int_equal(quick.started, 1);
}

static void nothing_behind_a_fault_runs_and_the_dump_names_its_launch_and_line(void **state) {
    (void)state;
    CUstream streams[] = {fake_new_stream(), fake_new_stream()};
    launch(&holding, streams[0]);
    launch_loader(streams[1]);
    launch(&quick, streams[0]);
    copy_to(&on_host, streams[1]);
    const int fd = begin_dump();
    fake_finish(&holding);
    fake_finish(&loader);
    assert_int_equal(quick.started + fake_copies_to(&on_host), 0);
    assert_int_equal(end_dump(fd, "load", 1, CUDA_ERROR_ILLEGAL_ADDRESS), CUDA_ERROR_ILLEGAL_ADDRESS);
    struct inspection inspection = stored_inspection();
    assert_int_equal(inspection.fault.place.frames->line, sample_line("load"));
    assert_int_equal(inspection_grid(&inspection, inspection.fault.grid)->launch, 2);
    inspection_free(&inspection);
}

/* On a GPU that other processes keep busy, the dump can begin long after the fault. */
static void *dump_late(void *unused) {
    clock_sleep_ns(600 * NS_PER_MS);
    write_dump(begin_dump(), "store", 1);
    fake_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    fake_stop_queues(false);
    return unused;
}

/* The kernel counts as finished, though it has faulted. The caller joins the thread that will write the dump. */
static pthread_t fault_with_a_late_dump(void) {
    launch(&holding, NULL);
    fake_stop_queues(true);
    fake_finish(&holding);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, dump_late, NULL), 0);
    return thread;
}

static void a_wait_is_not_believed_however_late_the_dump_begins(void **state) {
    (void)state;
    const pthread_t thread = fault_with_a_late_dump();
    const CUresult result = CALL("cuCtxSynchronize", (void))();
    pthread_join(thread, NULL);
    assert_int_equal(result, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/* Python's check() and its pytest plugin wait in this way. */
static void the_librarys_own_wait_ends_only_once_the_fault_is_known(void **state) {
    (void)state;
    const pthread_t thread = fault_with_a_late_dump();
    for (bool afresh = true; !shutdown_await_idle(afresh);)
        afresh = false;
    const uint32_t error = STATE_LOAD(context_state(context_current())->error);
    pthread_join(thread, NULL);
    assert_int_equal(error, CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void a_probe_gives_up_if_a_kernel_could_be_in_its_way(void **state) {
    (void)state;
    launch(&holding, NULL);
    fake_stop_queues(true);
    const bool is_healthy = gate_confirm_health(context_current()->handle);
    fake_stop_queues(false);
    assert_true(is_healthy);
}

static void a_copy_in_a_graph_waits_at_a_gate(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode kernel = add_kernel(graph, &holding, NULL);
    fake_add_node(graph, CU_GRAPH_NODE_TYPE_MEMCPY, NULL, 1, &kernel);
    CUgraphExec executable = instantiate(graph);
    assert_int_equal(update(executable, graph), CUDA_SUCCESS);
    launch_graph(executable, NULL);
    fake_finish(&holding);
    assert_int_equal(fake_copies_to(NULL), 1);

    launch_graph(executable, NULL);
    const int fd = begin_dump();
    fake_finish(&holding);
    assert_int_equal(fake_copies_to(NULL), 1);
    end_dump(fd, "load", 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    destroy(executable);
    fake_free_graph(graph);
}

static void a_graph_with_a_copy_counts_as_a_copy_for_the_next_gate(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode kernel = add_kernel(graph, &quick, NULL);
    for (unsigned copies = 0; copies < 2; ++copies) {
        CUgraphExec executable = instantiate(graph);
        const uint64_t before = gate_copies_so_far();
        launch_graph(executable, NULL);
        assert_int_equal(gate_copies_so_far() - before, copies);
        destroy(executable);
        fake_add_node(graph, CU_GRAPH_NODE_TYPE_MEMCPY, NULL, 1, &kernel);
    }
    fake_free_graph(graph);
}

static void a_failed_assert_keeps_its_own_error(void **state) {
    (void)state;
    launch(&holding, NULL);
    assert_int_equal(end_dump(begin_dump(), "assertion", 1, CUDA_ERROR_LAUNCH_FAILED), CUDA_ERROR_ASSERT);
    assert_int_equal(context_state(context_current())->error, CUDA_ERROR_ASSERT);
}

static void an_assert_before_a_reset_does_not_disguise_a_later_error(void **state) {
    launch(&holding, NULL);
    end_dump(begin_dump(), "assertion", 1, CUDA_ERROR_LAUNCH_FAILED);
    program_reset(state);
    launch(&holding, NULL);
    fake_fail(CUDA_ERROR_ECC_UNCORRECTABLE);
    assert_int_equal(CALL("cuCtxSynchronize", (void))(), CUDA_ERROR_ECC_UNCORRECTABLE);
}

static atomic_bool is_resetting;

/* Returns non-NULL if the inspector was still at work when the context had gone. */
static void *reset_on_another_thread(void *unused) {
    (void)unused;
    CUresult (*reset)(CUdevice) = (CUresult(*)(CUdevice))program_find("cuDevicePrimaryCtxReset", 7000);
    is_resetting = true;
    reset(0);
    return inspector_is_busy() ? &is_resetting : NULL;
}

static void a_reset_waits_for_an_inspection_that_is_under_way(void **state) {
    (void)state;
    launch(&holding, NULL);
    const struct ring_state *ring_state = context_state(context_current());
    const int fd = begin_dump();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, reset_on_another_thread, NULL), 0);
    while (!is_resetting)
        clock_sleep_ns(NS_PER_MS);
    end_dump(fd, "load", 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    void *was_busy;
    pthread_join(thread, &was_busy);
    assert_null(was_busy);
    assert_int_equal(ring_state->error, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_not_equal(ring_state->inspection, 0);
}

static void a_fault_that_comes_during_a_reset_gets_its_error_from_the_dump(void **state) {
    (void)state;
    launch(&holding, NULL);
    const struct ring_state *ring_state = context_state(context_current());
    watcher_pause();
    inspector_before_context_ends();
    const int fd = begin_dump();
    assert_int_equal(fake_reset(0), CUDA_SUCCESS);
    write_dump(fd, "load", 1);
    inspector_after_context_ends();
    watcher_resume();
    assert_int_equal(ring_state->error, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_not_equal(ring_state->inspection, 0);
}

static void a_dump_that_is_cut_short_leaves_the_error_and_a_reason(void **state) {
    (void)state;
    launch(&holding, NULL);
    assert_int_equal(end_dump(begin_dump(), "load", 0.5, CUDA_ERROR_ILLEGAL_ADDRESS), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(context_state(context_current())->inspection, 0);
    assert_non_null(strstr(problem(), "dump"));
    assert_string_equal(suspects(), "1 holding");
}

static void an_error_with_no_dump_is_not_waited_for(void **state) {
    (void)state;
    launch(&holding, NULL);
    fake_fail(CUDA_ERROR_ECC_UNCORRECTABLE);
    assert_int_equal(CALL("cuCtxSynchronize", (void))(), CUDA_ERROR_ECC_UNCORRECTABLE);
    assert_string_equal(problem(), "the driver wrote no core dump for this error");
}

/* Returns the launch and the node, as 10 * launch + node, of a fault whose dump has its kernel but no grid. */
static uint64_t match_ended_grid(const char *kernel) {
    struct inspection inspection = {
        .fault.place = {.frames = &(struct inspected_frame){.function = kernel}, .frame_count = 1}};
    inspection_match(&inspection, program_ring(), false);
    const struct inspected_grid *grid = inspection_grid(&inspection, inspection.fault.grid);
    const uint64_t found = grid != NULL ? 10 * grid->launch + grid->node : 0;
    inspection_free(&inspection);
    return found;
}

static void a_grid_that_has_ended_is_named_only_if_one_launch_is_of_its_kernel(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    add_kernel(graph, &other_holding, add_kernel(graph, &quick, NULL));
    CUgraphExec executable = instantiate(graph);
    launch(&holding, fake_new_stream());
    launch_graph(executable, fake_new_stream());
    assert_int_equal(match_ended_grid("holding"), 10);
    assert_int_equal(match_ended_grid("quick"), 21);
    assert_int_equal(match_ended_grid("logging"), 0);
    launch(&logging, fake_new_stream());
    assert_string_equal(suspects(), "1 holding, 2.2 other");
    assert_int_equal(match_ended_grid("logging"), 30);
    launch(&holding, fake_new_stream());
    assert_int_equal(match_ended_grid("holding"), 0);
    destroy(executable);
    fake_free_graph(graph);
}

static void a_graph_that_can_take_no_gate_turns_inspection_off(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode kernel = add_kernel(graph, &quick, NULL);
    fake_add_node(graph, CU_GRAPH_NODE_TYPE_MEM_ALLOC, NULL, 0, NULL);
    fake_add_node(graph, CU_GRAPH_NODE_TYPE_MEMCPY, NULL, 1, &kernel);
    CUgraphExec executable = instantiate(graph);
    assert_false(fake_dumps_were_turned_off());
    launch_graph(executable, NULL);
    assert_true(fake_dumps_were_turned_off());
    destroy(executable);
    fake_free_graph(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(a_healthy_program_passes_every_gate),
        PROGRAM_TEST(nothing_behind_a_fault_runs_and_the_dump_names_its_launch_and_line),
        PROGRAM_TEST(a_probe_gives_up_if_a_kernel_could_be_in_its_way),
        PROGRAM_TEST(a_wait_is_not_believed_however_late_the_dump_begins),
        PROGRAM_TEST(the_librarys_own_wait_ends_only_once_the_fault_is_known),
        PROGRAM_TEST(a_copy_in_a_graph_waits_at_a_gate),
        PROGRAM_TEST(a_graph_with_a_copy_counts_as_a_copy_for_the_next_gate),
        PROGRAM_TEST(a_failed_assert_keeps_its_own_error),
        PROGRAM_TEST(an_assert_before_a_reset_does_not_disguise_a_later_error),
        PROGRAM_TEST(a_reset_waits_for_an_inspection_that_is_under_way),
        PROGRAM_TEST(a_fault_that_comes_during_a_reset_gets_its_error_from_the_dump),
        PROGRAM_TEST(a_dump_that_is_cut_short_leaves_the_error_and_a_reason),
        PROGRAM_TEST(an_error_with_no_dump_is_not_waited_for),
        PROGRAM_TEST(a_grid_that_has_ended_is_named_only_if_one_launch_is_of_its_kernel),
        PROGRAM_TEST(a_graph_that_can_take_no_gate_turns_inspection_off),
    };
    return cmocka_run_group_tests(tests, set_up, program_tear_down);
}
