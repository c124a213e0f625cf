/* What real core dumps of faults give. In each, the guilty thread is number 77 of the second block. */
#include "sample_dumps.h"

#include "inspect/places.h"

#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static struct sample_dump sample;
static struct inspection found;
static const struct inspected_fault *const fault = &found.fault;

static void load_sample(const char *name) {
    sample_dump_close(&sample);
    sample_dump_open(&sample, name);
}

static void inspect_sample(void) {
    inspection_free(&found);
    found = sample_inspect(&sample);
}

static void inspect(const char *name) {
    print_message("%s\n", name);
    load_sample(name);
    inspect_sample();
}

static void assert_frame(size_t index, const char *function, const char *mark, bool inlined) {
    assert_true(fault->has_place && index < fault->place.frame_count);
    const struct inspected_frame *frame = &fault->place.frames[index];
    assert_string_equal(frame->file, "/tmp/devlog-dumps/faults.cu");
    assert_int_equal(frame->line, sample_line(mark));
    assert_int_equal(strcspn(frame->function, "("), strlen(function));
    assert_memory_equal(frame->function, function, strlen(function));
    assert_int_equal(frame->inlined, inlined);
}

static void assert_warp(void) {
    assert_true(fault->has_warp);
    assert_memory_equal(fault->block, ((uint32_t[]){1, 0, 0}), sizeof fault->block);
    assert_int_equal(fault->warp, 2);
}

static void assert_thread(void) {
    assert_warp();
    assert_true(fault->settled);
    assert_int_equal(fault->thread_count, 1);
    assert_memory_equal(fault->threads->index, ((uint32_t[]){77, 0, 0}), sizeof fault->threads->index);
}

static void assert_address(int range, int64_t offset) {
    assert_true(fault->threads->has_address);
    assert_int_equal(fault->threads->address, sample.ranges[range].base + (uint64_t)offset);
}

static void a_wild_access_gives_its_line_thread_address_and_argument(void **state) {
    static const struct {
        const char *name;
        const char *kernel;
        enum access_kind access;
        uint32_t bytes;
    } cases[] = {{"load", "load", ACCESS_LOAD, 4},
                 {"store", "store", ACCESS_STORE, 4},
                 {"atomic", "atomic", ACCESS_ATOMIC, 4},
                 {"wide", "wide", ACCESS_LOAD, 16},
                 {"guarded", "guarded", ACCESS_LOAD, 4},
                 {"early_exit", "early_exit", ACCESS_LOAD, 4},
                 {"divergent", "divergent", ACCESS_LOAD, 4},
                 {"loop", "loop", ACCESS_LOAD, 4},
                 {"copy_async", "copy_async", ACCESS_LOAD, 4},
                 {"graph", "load", ACCESS_LOAD, 4},
                 {"streams", "load", ACCESS_LOAD, 4}};
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const int range = cases[i].access == ACCESS_STORE ? SAMPLE_OUT : SAMPLE_IN;
        inspect(cases[i].name);
        assert_int_equal(fault->kind, FAULT_ILLEGAL_ADDRESS);
        assert_int_equal(fault->access, cases[i].access);
        assert_int_equal(fault->access_bytes, cases[i].bytes);
        assert_int_equal(fault->space, SPACE_GLOBAL);
        if (strcmp(cases[i].name, "guarded") != 0) /* The compiler gives its asm statement's last line. */
            assert_frame(0, cases[i].kernel, cases[i].kernel, false);
        assert_thread();
        assert_address(range, SAMPLE_FAR * cases[i].bytes);
        assert_int_equal(fault->threads->memory.state, MEMORY_UNMAPPED);
        assert_int_equal(fault->pointer.argument, range + 1);
        assert_true(fault->pointer.derived);
    }
}

static void the_grid_that_faulted_is_told_from_one_beside_it(void **state) {
    (void)state;
    inspect("streams");
    const struct inspected_grid *grid = inspection_grid(&found, fault->grid);
    assert_int_equal(found.grid_count, 2);
    assert_int_equal(found.sm, 90);
    assert_int_equal(found.context, grid->context);
    assert_string_equal(grid->symbol, "_Z4loadPiPKiS1_");
    assert_string_equal(grid->kernel, "load(int*, int const*, int const*)");
    assert_memory_equal(grid->grid, ((uint32_t[]){2, 1, 1}), sizeof grid->grid);
    assert_memory_equal(grid->block, ((uint32_t[]){128, 1, 1}), sizeof grid->block);
    assert_int_equal(grid->parameter_count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(grid->parameters[i].bytes, 8);
        assert_memory_equal(grid->arguments + grid->parameters[i].offset, &sample.ranges[i].base, 8);
    }
    sample.hints.context = found.context + 1;
    inspect_sample();
    assert_int_equal(found.grid_count + fault->kind, 0);
}

static void a_pointer_is_found_inside_a_structure(void **state) {
    (void)state;
    inspect("structure");
    assert_thread();
    assert_address(SAMPLE_IN, (2 * SAMPLE_FAR + 3) * 4);
    assert_int_equal(fault->pointer.argument, 2);
    assert_int_equal(fault->pointer.offset, 16);
}

static void a_flat_block_gives_both_indices(void **state) {
    (void)state;
    inspect("plane");
    assert_true(fault->settled);
    assert_memory_equal(fault->block, ((uint32_t[]){0, 1, 0}), sizeof fault->block);
    assert_memory_equal(fault->threads->index, ((uint32_t[]){13, 4, 0}), sizeof fault->block);
    assert_int_equal(fault->warp, 2);
}

static void other_kinds_of_bad_address_need_no_hints(void **state) {
    static const struct {
        const char *name;
        enum fault_kind kind;
        enum memory_space space;
    } cases[] = {{"misaligned", FAULT_MISALIGNED_ADDRESS, SPACE_GLOBAL},
                 {"window", FAULT_ADDRESS_SPACE, SPACE_GLOBAL},
                 {"local", FAULT_OUT_OF_RANGE, SPACE_LOCAL},
                 {"shared", FAULT_OUT_OF_RANGE, SPACE_SHARED}};
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        load_sample(cases[i].name);
        sample.hints.classify = NULL;
        inspect_sample();
        assert_int_equal(fault->kind, cases[i].kind);
        assert_int_equal(fault->space, cases[i].space);
        assert_frame(0, cases[i].name, cases[i].name, false);
        assert_thread();
    }
    assert_int_equal(fault->threads->address, 1024 + 4 * 20000); /* The driver keeps the first 1 KiB. */
}

static void a_whole_warp_is_guilty_of_a_null_or_host_pointer(void **state) {
    (void)state;
    inspect("null");
    assert_true(fault->settled && fault->thread_count == 32);
    assert_int_equal(fault->threads->memory.state, MEMORY_NULL);
    assert_int_equal(fault->pointer.argument, 2);
    inspect("host");
    assert_true(fault->settled && fault->thread_count == 32);
    assert_address(SAMPLE_HOST, 0);
    assert_int_equal(fault->pointer.memory.state, MEMORY_HOST);
}

static void inlined_and_real_calls_are_listed(void **state) {
    (void)state;
    inspect("inlined");
    assert_int_equal(fault->place.frame_count, 3);
    assert_frame(0, "fetch", "inlined", true);
    assert_frame(1, "twice", "twice", true);
    assert_frame(2, "inlined", "inlined_kernel", false);
    for (int linked = 0; linked < 2; linked++) {
        inspect(linked ? "linked_called" : "called");
        assert_frame(0, "inner", "called", false);
        assert_frame(1, "outer", "outer", false);
        assert_frame(2, "called", "called_kernel", false);
        /* The lower half of the address is lost, but the upper half singles out the thread. */
        assert_thread();
        assert_false(fault->threads->has_address);
    }
}

static void an_assert_or_a_trap_gives_its_own_line(void **state) {
    (void)state;
    inspect("trap");
    assert_int_equal(fault->kind, FAULT_TRAP);
    assert_frame(0, "trap", "trap", false);
    assert_thread();
    inspect("assertion");
    assert_int_equal(fault->kind, FAULT_ASSERT);
    assert_frame(0, "assertion", "assertion", false);
    assert_string_equal(fault->assertion, "index[me()] >= 0");
    assert_thread();
    for (int linked = 1; linked >= 0; linked--) {
        inspect(linked ? "linked_called_assertion" : "called_assertion");
        assert_frame(0, "check", "called_assertion", false);
        assert_frame(1, "called_assertion", "called_assertion_kernel", false);
        assert_thread();
    }
    assert_string_equal(fault->assertion, "at != FAR && \"no such row\"");
}

static void a_trap_gives_the_barrier_only_if_it_holds_the_rest_of_the_block(void **state) {
    (void)state;
    inspect("gives_up");
    assert_int_equal(fault->held_warps, 0xb);
    assert_int_equal(fault->barrier.frames->line, sample_line("never_passed"));
    inspect("trap");
    assert_int_equal(fault->held_warps, 0);
}

static void a_stack_overflow_is_told_as_one(void **state) {
    (void)state;
    inspect("recursion");
    assert_int_equal(fault->kind, FAULT_STACK_OVERFLOW);
    assert_frame(0, "descend", "recursion", false);
    assert_thread();
    assert_int_equal(fault->stack_bytes, 24 * fault->call_depth);
    assert_in_range(fault->stack_bytes, 1025, 1024 + 24);
    assert_int_equal(fault->place.frame_count, 3);
}

static void without_line_information_the_function_and_offset_remain(void **state) {
    (void)state;
    inspect("load");
    const uint64_t offset = fault->place.offset;
    inspect("bare_load");
    assert_int_equal(fault->place.offset, offset);
    assert_int_equal(fault->place.frames->line, 0);
    assert_string_equal(fault->place.frames->function, found.grids->kernel);
    assert_thread();
    inspect("bare_assertion");
    assert_string_equal(fault->assertion, "index[me()] >= 0");
}

static void no_thread_is_named_where_the_evidence_is_lost(void **state) {
    (void)state;
    for (int spin = 0; spin < 2; spin++) {
        inspect(spin ? "store_and_spin" : "store_loop");
        assert_warp();
        assert_false(fault->settled);
        assert_non_null(strstr(fault->doubt, "run on"));
    }
    inspect("several");
    assert_false(fault->settled);
    assert_int_equal(fault->thread_count, 3);
    assert_int_equal(fault->threads[2].index[0], 79);

    load_sample("load");
    sample.hints.classify = NULL;
    inspect_sample();
    assert_false(fault->settled);
    assert_int_equal(fault->thread_count, 32);
}

static void an_unknown_architecture_gives_the_line_and_the_warp(void **state) {
    enum { DEVICES = 9, MAJOR_AT = 56 };
    (void)state;
    load_sample("load");
    sample_section(&sample, DEVICES)[MAJOR_AT] = 20;
    inspect_sample();
    assert_frame(0, "load", "load", false);
    assert_warp();
    assert_int_equal(fault->access + fault->thread_count, 0);
}

static void a_warp_that_has_exited_leaves_its_line(void **state) {
    enum { WARPS = 14, LIVE_LANES_AT = 12, ROW_BYTES = 64 };
    (void)state;
    load_sample("store");
    for (size_t warp = 0; warp < 4; warp++)
        memset(sample_section(&sample, WARPS) + warp * ROW_BYTES + LIVE_LANES_AT, 0, 4);
    inspect_sample();
    assert_frame(0, "store", "store", false);
    assert_int_equal(fault->access, ACCESS_STORE);
    assert_int_equal(fault->grid, 1);
    assert_false(fault->has_warp);
}

static void the_source_is_quoted_unless_it_has_changed(void **state) {
    static const char directory[] = "/tmp/devlog-dumps";
    char folder[] = "/tmp/inspeXXXXXX/"; /* It is as long as the directory that it replaces. */
    (void)state;
    folder[sizeof folder - 2] = '\0';
    assert_true(mkdtemp(folder) != NULL && chdir(folder) == 0);
    folder[sizeof folder - 2] = '/';
    load_sample("gives_up");
    for (uint8_t *at; (at = memmem(sample.bytes, sample.size, directory, sizeof directory)) != NULL;)
        memcpy(at, folder, sizeof directory);
    const struct bytes source = sample_member("faults.cu");
    for (size_t cut = 0; cut < 2; cut++) {
        FILE *file = fopen("faults.cu", "w");
        assert_true(file != NULL && fwrite(source.start, source.size - cut, 1, file) == 1 && fclose(file) == 0);
        inspect_sample();
        assert_string_equal(fault->place.text, cut == 0 ? "            __trap(); // at gives_up" : "");
    }
    assert_true(unlink("faults.cu") == 0 && chdir("/") == 0 && rmdir(folder) == 0);
}

static void only_the_libraries_headers_are_passed_over(void **state) {
    (void)state;
    assert_true(path_is_library("/usr/local/cuda-13.0/include/cccl/cub/block/block_scan.cuh"));
    assert_true(path_is_library("/env/targets/x86_64-linux/include/sm_32_intrinsics.hpp"));
    assert_true(path_is_library("/venv/site-packages/triton/language/standard.py"));
    assert_true(path_is_library("/opt/include/devlog/detail/writer.cuh"));
    assert_false(path_is_library("/home/ada/cuda/include/attention.cuh"));
    assert_false(path_is_library("/home/ada/devlog/examples/hello.cu"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wild_access_gives_its_line_thread_address_and_argument),
        cmocka_unit_test(the_grid_that_faulted_is_told_from_one_beside_it),
        cmocka_unit_test(a_pointer_is_found_inside_a_structure),
        cmocka_unit_test(a_flat_block_gives_both_indices),
        cmocka_unit_test(other_kinds_of_bad_address_need_no_hints),
        cmocka_unit_test(a_whole_warp_is_guilty_of_a_null_or_host_pointer),
        cmocka_unit_test(inlined_and_real_calls_are_listed),
        cmocka_unit_test(an_assert_or_a_trap_gives_its_own_line),
        cmocka_unit_test(a_trap_gives_the_barrier_only_if_it_holds_the_rest_of_the_block),
        cmocka_unit_test(a_stack_overflow_is_told_as_one),
        cmocka_unit_test(without_line_information_the_function_and_offset_remain),
        cmocka_unit_test(no_thread_is_named_where_the_evidence_is_lost),
        cmocka_unit_test(an_unknown_architecture_gives_the_line_and_the_warp),
        cmocka_unit_test(a_warp_that_has_exited_leaves_its_line),
        cmocka_unit_test(the_source_is_quoted_unless_it_has_changed),
        cmocka_unit_test(only_the_libraries_headers_are_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
