/* Graphs, as the wrappers journal them. */
#include "program.h"

#include "preload/entry_points.h"

#include <stdlib.h>
#include <string.h>

/* A chain of that many quick kernels, of which the one with that number is replaced. */
static CUgraph chain(unsigned count, unsigned number, struct fake_kernel *kernel) {
    CUgraph graph = fake_new_graph();
    CUgraphNode last = NULL;
    for (unsigned i = 1; i <= count; ++i)
        last = add_kernel(graph, i == number ? kernel : &quick, last);
    return graph;
}

static CUgraphExec instantiate_and_free(CUgraph graph) {
    CUgraphExec executable = instantiate(graph);
    fake_free_graph(graph);
    return executable;
}

static void graphs_on_a_hundred_streams_all_run_at_once(void **state) {
    (void)state;
    for (unsigned i = 0; i < 100; ++i) {
        CUgraphExec executable = instantiate_and_free(chain(2, 2, &holding));
        launch_graph(executable, fake_new_stream());
        destroy(executable);
    }
    assert_int_equal(holding.started, 100);
}

static void the_running_node_and_its_replay_are_named(void **state) {
    (void)state;
    CUgraphExec executable = instantiate_and_free(chain(50, 31, &holding));
    for (unsigned replay = 0; replay < 3; ++replay)
        launch_graph(executable, NULL);
    fake_finish(&holding);
    assert_string_equal(suspects(), "2.31 holding");
    struct launch running;
    journal_running(program_ring(), &running, 1);
    assert_int_equal(running.replay, 2);
    assert_int_equal(running.node_count, 50);
    destroy(executable);
}

static void each_branch_has_its_own_suspect(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode root = add_kernel(graph, &quick, NULL);
    CUgraphNode ends[] = {add_kernel(graph, &holding, root), add_kernel(graph, &other_holding, root)};
    fake_add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL, &quick, 2, ends);
    CUgraphExec executable = instantiate_and_free(graph);
    launch_graph(executable, NULL);
    assert_string_equal(suspects(), "1.2 holding, 1.3 other");
    fake_finish(&holding);
    assert_string_equal(suspects(), "1.3 other");
    destroy(executable);
}

static void a_programmatic_edge_gets_no_marker_and_both_its_kernels_are_suspects(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode leader = add_kernel(graph, &holding, add_kernel(graph, &quick, NULL));
    CUgraphNode follower = add_kernel(graph, &other_holding, NULL);
    launch(&quick, NULL);
    driver.add_edges(graph, &leader, &follower, &(struct graph_edge_data){{1, 0, 1}}, 1);
    add_kernel(graph, &quick, follower);
    CUgraphExec executable = instantiate_and_free(graph);
    assert_int_equal(fake_node_count(executable), 4 + 2);
    launch_graph(executable, NULL);
    assert_string_equal(suspects(), "2.2 holding, 2.3 other");
    destroy(executable);
}

static void a_huge_graph_gets_few_markers_and_few_suspects(void **state) {
    (void)state;
    CUgraphExec executable = instantiate_and_free(chain(50000, 40010, &holding));
    assert_in_range(fake_node_count(executable), 50001, 52048);
    destroy(executable);

    executable = instantiate_and_free(chain(5000, 4001, &holding));
    launch_graph(executable, NULL);
    assert_string_equal(suspects(), "1.4000 quick, 1.4001 holding, 1.4002 quick");
    destroy(executable);
}

static void records_name_their_node_in_any_number_of_live_graphs(void **state) {
    (void)state;
    CUgraphExec executables[200];
    for (unsigned i = 0; i < 200; ++i)
        executables[i] = instantiate_and_free(chain(3, 1 + i % 3, &logging));
    launch(&logging, NULL); /* Its tag has the same shape as theirs, and stays set. */
    for (unsigned i = 0, first_graph = 0; i < 400; ++i) {
        launch_graph(executables[i % 200], NULL);
        const struct entry record = record_of(&logging, i + 1);
        first_graph = i == 0 ? record.graph : first_graph;
        assert_int_equal(record.launch, i + 2);
        assert_int_equal(record.graph, first_graph + i % 200);
        assert_int_equal(record.node, 1 + i % 200 % 3);
        assert_int_equal(record.replay, 1 + i / 200);
    }
    for (unsigned i = 0; i < 200; ++i)
        destroy(executables[i]);
}

static void destroyed_graphs_give_back_all_that_they_took(void **state) {
    (void)state;
    CUgraph graph = chain(2, 1, &logging);
    size_t heap_bytes = 0;
    for (unsigned i = 0; i < 9000; ++i) {
        CUgraphExec executable = instantiate(graph);
        launch_graph(executable, NULL);
        destroy(executable);
        heap_bytes = i == 0 ? ring_heap_bytes(program_ring()) : heap_bytes;
    }
    fake_free_graph(graph);
    assert_int_equal(ring_heap_bytes(program_ring()), heap_bytes);
    assert_int_equal(record_of(&logging, 8999).launch, 9000);
    CUgraphExec executable = instantiate_and_free(chain(3, 2, &holding));
    launch_graph(executable, NULL);
    assert_string_equal(suspects(), "9001.2 holding");
    destroy(executable);
}

static void a_graph_that_is_destroyed_while_it_runs_keeps_its_words(void **state) {
    (void)state;
    CUgraphExec executable = instantiate_and_free(chain(4, 2, &holding));
    launch_graph(executable, fake_new_stream());
    destroy(executable);
    executable = instantiate_and_free(chain(4, 0, NULL));
    launch_graph(executable, fake_new_stream());
    destroy(executable);
    assert_string_equal(suspects(), "1.2 holding");
}

static void a_launch_from_another_stream_does_not_disturb_one_that_is_running(void **state) {
    (void)state;
    CUgraphExec executable = instantiate_and_free(chain(4, 3, &holding));
    launch_graph(executable, fake_new_stream());
    launch_graph(executable, fake_new_stream());
    assert_non_null(strstr(suspects(), "1.3 holding"));
    destroy(executable);
}

static void a_node_that_is_given_another_kernel_is_named_by_it(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode node = add_kernel(graph, &holding, add_kernel(graph, &quick, NULL));
    CUgraphExec executable = instantiate(graph);
    const CUDA_KERNEL_NODE_PARAMS_v2 params = {(CUfunction)&other_holding, 1, 1, 1, 1, 1, .blockDimZ = 1};
    CALL("cuGraphExecKernelNodeSetParams", (CUgraphExec, CUgraphNode, const void *))(executable, node, &params);
    launch_graph(executable, NULL);
    assert_string_equal(suspects(), "1.2 other");
    destroy(executable);
    fake_free_graph(graph);
}

/* The body of a conditional node is such a graph: no call leads to it from the graph that is instantiated. */
static void a_kernel_is_bound_when_it_is_added_to_a_graph_that_devlog_never_sees(void **state) {
    (void)state;
    CUgraph body = fake_new_graph();
    CUgraphNode node;
    const CUDA_KERNEL_NODE_PARAMS_v2 params = {(CUfunction)&logging, 1, 1, 1, 1, 1, .blockDimZ = 1};
    CALL("cuGraphAddKernelNode", (CUgraphNode *, CUgraph, void *, size_t, const void *))(&node, body, NULL, 0, &params);
    assert_non_null(context_current());
    assert_int_equal(logging.binding[0], context_current()->control);
    fake_free_graph(body);
}

#define NODES 12U

struct recipe {
    CUgraphNodeType types[NODES];
    size_t counts[NODES];
    unsigned dependencies[NODES][3];
    bool is_end[NODES];
};

static struct recipe random_recipe(unsigned *seed) {
    struct recipe recipe = {0};
    for (unsigned i = 0; i < NODES; ++i) {
        recipe.types[i] = i > 0 && rand_r(seed) % 5 == 0 ? CU_GRAPH_NODE_TYPE_MEMCPY : CU_GRAPH_NODE_TYPE_KERNEL;
        recipe.is_end[i] = true;
        const unsigned start = (unsigned)rand_r(seed);
        for (size_t count = (size_t)rand_r(seed) % 4; recipe.counts[i] < count && recipe.counts[i] < i;
             ++recipe.counts[i]) {
            const unsigned from = (start + (unsigned)recipe.counts[i]) % i;
            recipe.dependencies[i][recipe.counts[i]] = from;
            recipe.is_end[from] = false;
        }
    }
    return recipe;
}

/* The nodes are made in a random order, but for those that end the graph, and a random one of the kernels logs. */
static CUgraph follow(const struct recipe *recipe, unsigned *seed) {
    CUgraph graph = fake_new_graph();
    CUgraphNode nodes[NODES] = {0};
    for (unsigned made = 0; made < NODES;) {
        const unsigned i = (unsigned)rand_r(seed) % NODES;
        CUgraphNode dependencies[3];
        bool ready = nodes[i] == NULL;
        for (size_t j = 0; j < recipe->counts[i]; ++j)
            ready &= (dependencies[j] = nodes[recipe->dependencies[i][j]]) != NULL;
        for (unsigned j = 0; j < i; ++j)
            ready &= !recipe->is_end[i] || !recipe->is_end[j] || nodes[j] != NULL;
        if (!ready)
            continue;
        nodes[i] =
            fake_add_node(graph, recipe->types[i], rand_r(seed) % 6 == 0 && !recipe->is_end[i] ? &logging : &quick,
                          recipe->counts[i], dependencies);
        ++made;
    }
    return graph;
}

static void an_update_succeeds_whenever_it_would_without_devlog(void **state) {
    (void)state;
    for (unsigned round = 1; round <= 300; ++round) {
        unsigned seed = round;
        const struct recipe recipe = random_recipe(&seed);
        CUgraph graphs[] = {follow(&recipe, &seed), follow(&recipe, &seed)};
        assert_int_equal(fake_topology(graphs[0]), fake_topology(graphs[1]));
        CUgraphExec executable;
        assert_int_equal(wrap_instantiate_flags(&executable, graphs[0], 0), CUDA_SUCCESS);
        for (unsigned i = 1; i < 4; ++i) {
            if (update(executable, graphs[i % 2]) != CUDA_SUCCESS)
                fail_msg("update %u was refused, with seed %u", i, round);
            launch_graph(executable, NULL);
        }
        assert_string_equal(suspects(), "");
        destroy(executable);
        fake_free_graph(graphs[0]);
        fake_free_graph(graphs[1]);
    }
}

static void kernels_that_end_a_graph_side_by_side_tag_their_records_through_updates(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode root = add_kernel(graph, &quick, NULL);
    add_kernel(graph, &logging, add_kernel(graph, &quick, root));
    add_kernel(graph, &quick, root);
    CUgraphExec executable;
    assert_int_equal(wrap_instantiate_flags(&executable, graph, 0), CUDA_SUCCESS);
    for (unsigned i = 0; i < 3; ++i) {
        assert_int_equal(update(executable, graph), CUDA_SUCCESS);
        launch_graph(executable, NULL);
        assert_int_equal(record_of(&logging, i).node, 4);
    }
    destroy(executable);
    fake_free_graph(graph);
}

static void a_refused_update_blames_the_programs_own_nodes(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode second = add_kernel(graph, &quick, add_kernel(graph, &quick, NULL));
    CUgraphExec executable = instantiate(graph);
    add_kernel(graph, &quick, second);
    CUgraphExecUpdateResultInfo outcome;
    assert_int_equal(wrap_update_2(executable, graph, &outcome), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    assert_ptr_equal(outcome.errorNode, second);
    assert_ptr_equal(outcome.errorFromNode, second);
    destroy(executable);
    fake_free_graph(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(graphs_on_a_hundred_streams_all_run_at_once),
        PROGRAM_TEST(the_running_node_and_its_replay_are_named),
        PROGRAM_TEST(each_branch_has_its_own_suspect),
        PROGRAM_TEST(a_programmatic_edge_gets_no_marker_and_both_its_kernels_are_suspects),
        PROGRAM_TEST(a_huge_graph_gets_few_markers_and_few_suspects),
        PROGRAM_TEST(records_name_their_node_in_any_number_of_live_graphs),
        PROGRAM_TEST(destroyed_graphs_give_back_all_that_they_took),
        PROGRAM_TEST(a_graph_that_is_destroyed_while_it_runs_keeps_its_words),
        PROGRAM_TEST(a_launch_from_another_stream_does_not_disturb_one_that_is_running),
        PROGRAM_TEST(a_node_that_is_given_another_kernel_is_named_by_it),
        PROGRAM_TEST(a_kernel_is_bound_when_it_is_added_to_a_graph_that_devlog_never_sees),
        PROGRAM_TEST(an_update_succeeds_whenever_it_would_without_devlog),
        PROGRAM_TEST(kernels_that_end_a_graph_side_by_side_tag_their_records_through_updates),
        PROGRAM_TEST(a_refused_update_blames_the_programs_own_nodes),
    };
    return PROGRAM_RUN(tests);
}
