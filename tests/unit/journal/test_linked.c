/* DEVLOG_LAUNCH in a program that links the library, where no wrapper sees the rest of its calls. */
#include "program.h"

#include "journal/launcher.h"

#include <devlog/devlog.h>

#include <string.h>

static CUresult launch_plainly(struct fake_kernel *kernel, CUstream stream) {
    return driver.launch_extended(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream, NULL, 0}, (CUfunction)kernel, NULL,
                                  NULL);
}

static int call_driver(void *user) {
    const struct devlog_launch_call *call = user;
    return (int)launch_plainly(call->function, call->stream);
}

/* What the header's macro does. */
static void devlog_launch(struct fake_kernel *kernel, CUstream stream) {
    struct devlog_launch_call call = {kernel, "as written", stream, {1, 1, 1}, {1, 1, 1}, 0, call_driver, &call};
    assert_int_equal(launcher_run_linked(&call), 0);
}

static void start(void) {
    devlog_stop();
    assert_int_equal(devlog_start(NULL), DEVLOG_OK);
    assert_int_equal(devlog_bind_module(&logging), DEVLOG_OK);
}

static void launches_on_a_hundred_streams_all_run_at_once(void **state) {
    (void)state;
    start();
    for (unsigned i = 0; i < 100; ++i)
        devlog_launch(&holding, fake_new_stream());
    assert_int_equal(holding.started, 100);
    for (unsigned i = 0; i < 100; ++i)
        fake_finish(&holding);
    assert_string_equal(suspects(), "");
}

static void a_plain_launch_of_the_same_shape_does_not_take_the_number_of_a_journalled_one(void **state) {
    (void)state;
    start();
    devlog_launch(&logging, NULL);
    launch_plainly(&logging, NULL);
    assert_int_equal(record_of(&logging, 0).launch, 1);
    assert_int_equal(record_of(&logging, 1).launch, 0);
}

static void a_launch_has_its_stack_but_no_arguments(void **state) {
    (void)state;
    start();
    devlog_launch(&holding, NULL);
    assert_has(program_report(true), "\"stack\":[{\"function\":");
    assert_null(strstr(program_report(true), "\"args\""));
    fake_finish(&holding);
}

static CUgraph capture(CUstream stream, struct fake_kernel *second) {
    fake_begin_capture(stream);
    devlog_launch(&logging, stream);
    devlog_launch(second, stream);
    return fake_end_capture(stream);
}

static void every_capture_has_the_same_topology_and_its_launches_are_still_named(void **state) {
    (void)state;
    start();
    CUstream stream = fake_new_stream();
    uint64_t first = 0;
    for (unsigned i = 0; i < 9001; ++i) {
        if (i == 9000)
            devlog_stop();
        CUgraph graph = capture(stream, &quick);
        first = i == 0 ? fake_topology(graph) : first;
        assert_int_equal(fake_topology(graph), first);
        fake_free_graph(graph);
    }
    start();
    CUgraph graph = capture(stream, &holding);
    CUgraphExec executable;
    assert_int_equal(cuGraphInstantiateWithFlags(&executable, graph, 0), CUDA_SUCCESS);
    assert_int_equal(cuGraphLaunch(executable, stream), CUDA_SUCCESS);
    assert_int_equal(record_of(&logging, 0).launch, 18001);
    assert_string_equal(suspects(), "18002 holding");
    fake_finish(&holding);
    assert_string_equal(suspects(), "");
    cuGraphExecDestroy(executable);
    fake_free_graph(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(launches_on_a_hundred_streams_all_run_at_once),
        PROGRAM_TEST(a_plain_launch_of_the_same_shape_does_not_take_the_number_of_a_journalled_one),
        PROGRAM_TEST(every_capture_has_the_same_topology_and_its_launches_are_still_named),
        PROGRAM_TEST(a_launch_has_its_stack_but_no_arguments),
    };
    return PROGRAM_RUN(tests);
}
