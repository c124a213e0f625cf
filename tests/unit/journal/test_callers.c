/* What a report says of who made a launch, with what, and why it was refused. */
#include "program.h"

#include "preload/entry_points.h"
#include "process/process_dir.h"
#include "report/origin_views.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct table {
    int64_t rows;
    uint64_t cells;
};

static struct fake_kernel typed = {.symbol = "_Z6appendPKf5tableif", .holds = true, .parameter_bytes = {8, 16, 4, 4}};
static struct fake_kernel untyped = {.symbol = "triton_add", .holds = true, .parameter_bytes = {8, 16, 4, 4}};

static void launch_with(struct fake_kernel *kernel, uint64_t pointer, uint64_t cells, CUstream stream) {
    void *parameters[] = {&pointer, &(struct table){3, cells}, &(int){-7}, &(float){0.5F}};
    wrap_extended(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream, NULL, 0}, (CUfunction)kernel, parameters, NULL);
}

/* The wrappers are part of this program, so its own frames come first. They are checked in JSON, which has them all. */
static void assert_has_frame(const char *json, const char *key, int line) {
    assert_has(json, "\"%s\":[", key);
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "\"%s\"", key);
    char *frames = strndup(strstr(json, quoted), strcspn(strstr(json, quoted), "]"));
#ifdef LIBBACKTRACE_HEADER
    assert_has(frames, "test_callers.c\",\"line\":%d,\"language\":\"native\"", line);
#else
    (void)line;
#endif
    free(frames);
}

static void die(void) {
    fake_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    CALL("cuCtxSynchronize", (void))();
}

static void arguments_have_their_types_and_a_freed_pointer_in_a_structure_has_its_history(void **state) {
    (void)state;
    const uint64_t base = reserve();
    const int line = __LINE__;
    allocate_at(base, 2 * MIB, NULL);
    free_at(base, NULL);
    launch_with(&typed, (uintptr_t)&line, base + 12064, NULL);
    die();
    const char *text = program_report(false);
    assert_has(text, "  with float const* %p, table {16 bytes}, int -7, float 0.5\n", (const void *)&line);
    assert_has(text, "  argument 0: points to pageable host memory\n");
    assert_has(text, "  argument 1, bytes 8-15: 12,064 bytes into 2 MiB, freed ");
    const char *json = program_report(true);
    assert_has(json, "{\"offset\":24,\"bytes\":4,\"type\":\"int\",\"value\":-7}");
    assert_has(json, "\"state\":\"freed\",\"base\":\"%p\",\"bytes\":2097152,\"offset\":12064", (void *)(uintptr_t)base);
    assert_has_frame(json, "allocated_at", line + 1);
    assert_has_frame(json, "freed_at", line + 2);
    assert_has_frame(json, "stack", line + 3);
}

static void without_a_signature_arguments_go_by_their_sizes(void **state) {
    (void)state;
    const uint64_t base = reserve();
    allocate_at(base, 64, NULL);
    launch_with(&untyped, base, 0, NULL);
    die();
    assert_has(program_report(false), "  with %p, {16 bytes}, -7, 1056964608\n  argument 0: the start of 64 bytes",
               (void *)(uintptr_t)base);
}

static void replay_and_die(CUstream stream, uint64_t freed) {
    CUgraph graph = fake_end_capture(stream);
    CUgraphExec executable = instantiate(graph);
    if (freed != 0) {
        free_at(freed, NULL);
        allocate_at(freed, 128, NULL);
    }
    launch_graph(executable, stream);
    die();
    destroy(executable);
    fake_free_graph(graph);
}

static void a_node_has_the_stack_that_captured_it_and_its_stale_pointer_is_noticed(void **state) {
    (void)state;
    const uint64_t base = reserve();
    CUstream stream = fake_new_stream();
    allocate_at(base, 64, NULL);
    fake_begin_capture(stream);
    const int line = __LINE__;
    launch_with(&typed, base, 0, stream);
    replay_and_die(stream, base);
    assert_has(program_report(false), "argument 0: the start of 128 bytes");
    assert_has(program_report(false), ", and given out again");
    assert_has_frame(program_report(true), "stack", line + 1);
    assert_has_frame(program_report(true), "replay_stack", line + 2);
}

static void a_graphs_own_memory_is_explained_in_the_order_of_its_capture(void **state) {
    (void)state;
    const uint64_t base = reserve();
    CUstream stream = fake_new_stream();
    fake_begin_capture(stream);
    allocate_at(base, 64, stream);
    allocate_at(base + MIB, 32, stream);
    launch(&quick, stream);
    free_at(base, stream);
    launch_with(&typed, base, base + MIB, stream);
    free_at(base + MIB, stream);
    replay_and_die(stream, 0);
    assert_has(program_report(false), "argument 0: the start of 64 bytes, freed by an earlier node");
    assert_has(program_report(true), "\"state\":\"live\",\"base\":\"%p\"", (void *)(uintptr_t)(base + MIB));
}

static void damage(uint8_t *bytes, size_t size, unsigned short seed[3]) {
    for (unsigned i = 0; i < 1 + size / 64; ++i)
        bytes[(size_t)nrand48(seed) % size] = nrand48(seed) % 2 != 0 ? (uint8_t)nrand48(seed) : 0xff;
}

static void damaged_stacks_arguments_and_allocations_are_read_safely(void **state) {
    (void)state;
    const uint64_t base = reserve();
    CUstream stream = fake_new_stream();
    allocate_at(base, 64, NULL);
    launch_with(&typed, base, base, NULL);
    fake_begin_capture(stream);
    launch_with(&typed, base, base, stream);
    replay_and_die(stream, base);
    unsigned short seed[3] = {1, 2, 3};
    struct problem problem;
    char path[PATH_MAX + 64];
    (void)snprintf(path, sizeof path, "%s/%s", process_dir_path(), context_current()->store.name);
    struct ring *file = ring_open(open(path, O_RDONLY | O_CLOEXEC), path, &problem);
    assert_non_null(file);
    for (unsigned round = 0; round < 100; ++round) {
        struct ring *ring = ring_blank(file->header, "a copy", &problem);
        ring_copy(ring, file, RING_EVERYTHING);
        const struct memory_history history = memory_history_of(ring);
        if (round % 3 == 0)
            damage(ring->heap, ring->heap_bytes, seed);
        damage(ring->area, 256, seed);
        damage((uint8_t *)history.memory, 24, seed);
        damage((uint8_t *)history.memory->allocations, 512, seed);
        struct launch running[4];
        struct buffer text = {0};
        const size_t count = journal_running(ring, running, 4);
        assert_in_range(count, 2, 4);
        for (size_t i = 0; i < count; ++i) {
            origin_add_text(&text, ring, &running[i], 8);
            origin_add_json(&text, ring, &running[i]);
        }
        for (size_t i = 0; i < text.size; ++i)
            assert_true((uint8_t)text.bytes[i] >= ' ' || text.bytes[i] == '\n');
        buffer_free(&text);
        ring_close(ring);
    }
    ring_close(file);
}

static void refuse(CUresult error, unsigned blocks, unsigned cluster) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {cluster, 1, 1}};
    fake_refuse_next(error);
    assert_int_equal(
        wrap_extended(&(CUlaunchConfig){blocks, 1, 1, 1, 1, 1, 0, NULL, &attribute, 1}, (CUfunction)&quick, NULL, NULL),
        error);
}

static void a_refusal_has_its_numbers_and_its_remedy(void **state) {
    (void)state;
    launch(&quick, NULL);
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, 9, 2);
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, 16, 16);
    refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 5, 1);
    const char *text = program_report(false);
    assert_has(text, "9 blocks in x are not a multiple of the cluster's 2; round gridDim.x up to 10");
    assert_has(text, "a cluster of 16 blocks is over the portable limit of 8");
    assert_has(text, "5 blocks is over the 2 that fit at once");
}

__asm__(".pushsection .rodata\n.balign 16\nother_gpus:\n.incbin \"" OTHER_GPUS_IMAGE "\"\n.popsection");
extern const char other_gpus[];

static void ask_for_kernel(const void *image, const char *symbol) {
    CUlibrary library;
    CALL("cuLibraryLoadData", (CUlibrary *, const void *))(&library, image);
    fake_refuse_next(CUDA_ERROR_NO_BINARY_FOR_GPU);
    CALL("cuLibraryGetKernel", (CUkernel *, CUlibrary, const char *))(&(CUkernel){0}, library, symbol);
}

static void a_kernel_that_cannot_be_loaded_is_refused_with_its_architectures(void **state) {
    (void)state;
    ask_for_kernel(other_gpus, "_Z4fillPf");
    ask_for_kernel("// PTX\n.version 9.0\n.target sm_121\n", "later");
    const char *text = program_report(false);
    assert_has(text, "Refused launch 1  fill(float*)\n");
    assert_has(text, "machine code for sm_80, sm_90a and PTX for compute_90a, but this GPU is sm_120;");
    assert_has(text, "add -gencode arch=compute_120,code=sm_120 to the build");
    assert_has(text, "no machine code and PTX for compute_121");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(arguments_have_their_types_and_a_freed_pointer_in_a_structure_has_its_history),
        PROGRAM_TEST(without_a_signature_arguments_go_by_their_sizes),
        PROGRAM_TEST(a_node_has_the_stack_that_captured_it_and_its_stale_pointer_is_noticed),
        PROGRAM_TEST(a_graphs_own_memory_is_explained_in_the_order_of_its_capture),
        PROGRAM_TEST(damaged_stacks_arguments_and_allocations_are_read_safely),
        PROGRAM_TEST(a_refusal_has_its_numbers_and_its_remedy),
        PROGRAM_TEST(a_kernel_that_cannot_be_loaded_is_refused_with_its_architectures),
    };
    return PROGRAM_RUN(tests);
}
