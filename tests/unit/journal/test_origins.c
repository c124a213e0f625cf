/* What the journal keeps of a launch's arguments, and of the memory that they point to. */
#include "program.h"

#include "journal/classify.h"
#include "preload/entry_points.h"
#include "ring/journal_origins.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Its parameters are (int, pointer), with a gap between them. */
static struct fake_kernel reader = {.symbol = "_Z6readeriPKf", .holds = true, .parameter_bytes = {4, 8}};

struct arguments {
    int32_t count;
    uint64_t pointer;
};

static void launch_with(int32_t count, uint64_t pointer, CUstream stream) {
    assert_int_equal(wrap_extended(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream, NULL, 0}, (CUfunction)&reader,
                                   (void *[]){&count, &pointer}, NULL),
                     CUDA_SUCCESS);
}

static struct launch find_launch(const struct ring *ring, uint64_t number, uint32_t node) {
    struct launch found;
    assert_true(journal_get(ring, number, &found));
    assert_true(node == 0 || journal_get_node(ring, &found, node, &found));
    return found;
}

static enum origin_match has_arguments(uint64_t number, uint32_t node, struct arguments arguments) {
    const struct ring *ring = program_ring();
    const struct launch found = find_launch(ring, number, node);
    return origin_has_arguments(ring, &found, &arguments, sizeof arguments);
}

/* What the pointer that a launch or a node was given pointed to. */
static struct target target_of(uint64_t number, uint32_t node) {
    static struct origin origin;
    const struct ring *ring = program_ring();
    const struct launch found = find_launch(ring, number, node);
    assert_true(origin_read(ring, &found, &origin) && origin.has_arguments);
    struct arguments arguments;
    memcpy(&arguments, origin.arguments, sizeof arguments);
    return memory_history_find(memory_history_of(ring), arguments.pointer, &origin.times);
}

static struct inspected_memory classify(uint64_t address, uint64_t bytes) {
    struct classifier *classifier = classifier_open();
    const struct inspected_memory memory = classifier_classify(classifier, address, bytes);
    classifier_close(classifier);
    return memory;
}

static void arguments_are_kept_in_both_forms_and_are_unknown_without_either(void **state) {
    (void)state;
    launch_with(3, 40, NULL);
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, NULL, NULL, 0};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &(struct arguments){5, 60}, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &(size_t){sizeof(struct arguments)}, CU_LAUNCH_PARAM_END};
    wrap_extended(&config, (CUfunction)&reader, NULL, extra);
    wrap_extended(&config, (CUfunction)&reader, NULL, NULL);
    assert_int_equal(has_arguments(1, 0, (struct arguments){3, 40}), ORIGIN_MATCHES);
    assert_int_equal(has_arguments(1, 0, (struct arguments){3, 41}), ORIGIN_DIFFERS);
    assert_int_equal(has_arguments(2, 0, (struct arguments){5, 60}), ORIGIN_MATCHES);
    assert_int_equal(has_arguments(3, 0, (struct arguments){5, 60}), ORIGIN_UNKNOWN);
}

static void a_pointer_is_explained_as_of_its_launch(void **state) {
    (void)state;
    const uint64_t base = reserve();
    allocate_at(base, 1000, NULL);
    launch_with(0, base + 999, NULL);
    launch_with(0, base + 1000, NULL);
    free_at(base, NULL);
    launch_with(0, base, NULL);
    allocate_at(base, 2000, NULL);
    launch_with(0, base, NULL);
    launch_with(0, 0, NULL);
    assert_int_equal(target_of(1, 0).state, TARGET_LIVE);
    assert_int_equal(target_of(1, 0).allocation.bytes, 1000);
    assert_int_equal(target_of(2, 0).state, TARGET_UNKNOWN);
    assert_int_equal(target_of(2, 0).allocation.base, base);
    assert_int_equal(target_of(3, 0).state, TARGET_FREED);
    assert_int_equal(target_of(4, 0).allocation.bytes, 2000);
    assert_int_equal(target_of(5, 0).state, TARGET_NULL);
}

static void an_inspection_is_told_only_what_is_proved(void **state) {
    (void)state;
    const uint64_t base = reserve();
    allocate_at(base, MIB, NULL);
    allocate_at(base + MIB, MIB, NULL);
    free_at(base + MIB, NULL);
    allocate_at(base + 2 * MIB, MIB, NULL);
    char *host = malloc(64);
    launch_with(0, (uintptr_t)host, NULL);
    free_at(base + 2 * MIB, NULL);
    assert_int_equal(classify(base + 8, 8).state, MEMORY_LIVE);
    assert_int_equal(classify(base + MIB - 4, 8).state, MEMORY_UNKNOWN);
    assert_int_equal(classify(base + MIB, 8).state, MEMORY_FREED);
    assert_int_equal(classify(base + 2 * MIB, 8).state, MEMORY_UNKNOWN); /* The free is queued behind the kernel. */
    assert_int_equal(classify(base + 8 * MIB, 8).state, MEMORY_UNKNOWN); /* A module's variable could be here. */
    assert_int_equal(classify((uintptr_t)host, 8).state, MEMORY_HOST);
    assert_int_equal(target_of(1, 0).state, TARGET_HOST);
    assert_int_equal(classify(UINT64_C(1) << 60, UINT64_C(1) << 32).state, MEMORY_UNMAPPED);
    CALL("cuMemHostRegister", (void *, size_t, unsigned))(host, 64, 0);
    assert_int_equal(classify((uintptr_t)host, 8).state, MEMORY_LIVE);
    CALL("cuMemHostUnregister", (void *))(host);
    free(host);
}

static void freed_memory_stays_freed_when_the_host_maps_its_address(void **state) {
    (void)state;
    const uint64_t base = reserve();
    allocate_at(base, MIB, NULL);
    free_at(base, NULL);
    synchronize();
    launch_with(0, base, NULL);
    assert_true(mmap((void *)(uintptr_t)base, MIB, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                MAP_FAILED);
    assert_int_equal(classify(base + 8, 8).state, MEMORY_FREED);
    assert_int_equal(target_of(1, 0).state, TARGET_FREED);
    assert_has(program_report(true), "\"now_host\":true");
    assert_has(program_report(false), "so this could also be a host pointer");
}

static void pitched_and_mapped_memory_is_followed_and_a_reset_frees_only_the_contexts_own(void **state) {
    const uint64_t base = reserve();
    fake_place_next(base);
    CALL("cuMemAllocPitch", (CUdeviceptr *, size_t *, size_t, size_t, unsigned))
    (&(CUdeviceptr){0}, &(size_t){0}, 100, 3, 4);
    for (unsigned i = 1; i <= 3; ++i)
        CALL("cuMemMap", (CUdeviceptr, size_t))(base + i * MIB, MIB);
    CALL("cuMemUnmap", (CUdeviceptr, size_t))(base + MIB, 2 * MIB);
    assert_int_equal(classify(base, 4).bytes, 3 * 512);
    assert_int_equal(classify(base + 2 * MIB, 4).state, MEMORY_FREED);
    program_reset(state);
    assert_int_equal(classify(base, 4).state, MEMORY_FREED);
    assert_int_equal(classify(base + 3 * MIB, 4).state, MEMORY_LIVE);
}

static void a_graph_without_markers_is_reported_whole_and_still_has_its_nodes_and_their_arguments(void **state) {
    (void)state;
    CUstream stream = fake_new_stream();
    fake_begin_capture(stream);
    launch_with(1, 10, stream);
    launch_with(2, 20, stream);
    CUgraph graph = fake_end_capture(stream);
    fake_add_node(graph, CU_GRAPH_NODE_TYPE_MEM_ALLOC, NULL, 0, NULL);
    CUgraphExec executable = instantiate(graph);
    assert_int_equal(fake_node_count(executable), 3);
    launch_graph(executable, stream);
    assert_string_equal(suspects(), "1 ");
    assert_int_equal(has_arguments(1, 1, (struct arguments){2, 20}), ORIGIN_DIFFERS);
    assert_int_equal(has_arguments(1, 2, (struct arguments){2, 20}), ORIGIN_MATCHES);
    destroy(executable);
    fake_free_graph(graph);
}

static void a_replay_has_the_arguments_that_its_nodes_had_then(void **state) {
    (void)state;
    CUgraph graph = fake_new_graph();
    CUgraphNode node = add_kernel(graph, &quick, NULL);
    CUgraphExec executable = instantiate(graph);
    for (int32_t i = 1; i <= 2; ++i) {
        const CUDA_KERNEL_NODE_PARAMS_v2 params = {
            (CUfunction)&reader, 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&i, &(uint64_t){7}}};
        CALL("cuGraphExecKernelNodeSetParams", (CUgraphExec, CUgraphNode, const void *))(executable, node, &params);
        launch_graph(executable, NULL);
    }
    assert_int_equal(has_arguments(1, 1, (struct arguments){1, 7}), ORIGIN_MATCHES);
    assert_int_equal(has_arguments(2, 1, (struct arguments){2, 7}), ORIGIN_MATCHES);
    destroy(executable);
    fake_free_graph(graph);
}

/* It comes last, since it fills the table, which is the whole process's. */
static void dropped_history_is_unknown(void **state) {
    (void)state;
    const uint64_t base = reserve();
    allocate_at(base, 16, NULL);
    allocate_at(base + 8 * MIB, 16, NULL);
    free_at(base, NULL);
    launch_with(0, base, NULL);
    launch_with(0, base + 8 * MIB, NULL);
    assert_int_equal(target_of(1, 0).state, TARGET_FREED);
    for (unsigned i = 0; i < 2 * RING_MOST_ALLOCATIONS; ++i) {
        allocate_at(base + 16 * MIB, 16, NULL);
        free_at(base + 16 * MIB, NULL);
    }
    assert_int_equal(target_of(1, 0).state, TARGET_UNKNOWN);
    assert_int_equal(target_of(2, 0).state, TARGET_LIVE);

    /* With every slot for live memory taken, an address that was freed is given out again unseen. */
    for (uint64_t i = 0; i < RING_MOST_ALLOCATIONS; ++i)
        allocate_at(base + 24 * MIB + 16 * i, 16, NULL);
    allocate_at(base + 16 * MIB, 16, NULL);
    launch_with(0, base + 16 * MIB, NULL);
    assert_int_equal(target_of(3, 0).state, TARGET_UNKNOWN);
    assert_int_equal(classify(base + 16 * MIB, 4).state, MEMORY_UNKNOWN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(arguments_are_kept_in_both_forms_and_are_unknown_without_either),
        PROGRAM_TEST(a_pointer_is_explained_as_of_its_launch),
        PROGRAM_TEST(an_inspection_is_told_only_what_is_proved),
        PROGRAM_TEST(freed_memory_stays_freed_when_the_host_maps_its_address),
        PROGRAM_TEST(pitched_and_mapped_memory_is_followed_and_a_reset_frees_only_the_contexts_own),
        PROGRAM_TEST(a_graph_without_markers_is_reported_whole_and_still_has_its_nodes_and_their_arguments),
        PROGRAM_TEST(a_replay_has_the_arguments_that_its_nodes_had_then),
        PROGRAM_TEST(dropped_history_is_unknown),
    };
    return PROGRAM_RUN(tests);
}
