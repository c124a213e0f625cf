/* Dumps and blobs that are cut, damaged, enormous or from the future. */
#include "sample_dumps.h"

#include <elf.h>
#include <sys/mman.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void assert_refused(const void *dump, size_t bytes, const char *words) {
    struct inspection inspection;
    struct problem problem;
    assert_false(inspect_dump(dump, bytes, NULL, &inspection, &problem));
    if (strstr(problem.text, words) == NULL || strchr(problem.text, '\n') != NULL)
        fail_msg("\"%s\" is not one line with \"%s\"", problem.text, words);
}

static void a_cut_or_foreign_file_is_refused(void **state) {
    struct sample_dump sample;
    (void)state;
    sample_dump_open(&sample, "load");
    assert_refused(NULL, 0, "empty");
    assert_refused("\x1f\x8b and the rest of a gzip file", 30, "doesn't know");
    for (size_t size = 20; size < sample.size; size += size / 8)
        assert_refused(sample.bytes, size, "cut short");
    assert_refused(sample.bytes, sample.size - 1, "cut short");
    sample.bytes[sample.size - sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_size) + 5] = 1;
    assert_refused(sample.bytes, sample.size, "damaged");
    sample_dump_close(&sample);
}

/* It also has the layout of a full GPU's dump, whose count of sections is in section 0. */
static void a_dump_may_have_a_million_sections_but_not_ten(void **state) {
    struct sample_dump sample;
    Elf64_Ehdr header;
    (void)state;
    sample_dump_open(&sample, "load");
    memcpy(&header, sample.bytes, sizeof header);
    const size_t size = header.e_shoff + 10000000 * sizeof(Elf64_Shdr);
    uint8_t *large = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(large, MAP_FAILED);
    memcpy(large, sample.bytes, sample.size);
    memset(large + offsetof(Elf64_Ehdr, e_shnum), 0, sizeof header.e_shnum);
    uint8_t *count = large + header.e_shoff + offsetof(Elf64_Shdr, sh_size);

    struct inspection inspection;
    struct problem problem;
    memcpy(count, &(uint64_t){1000000}, sizeof(uint64_t));
    assert_true(inspect_dump(large, size, &sample.hints, &inspection, &problem));
    assert_true(inspection.fault.settled);
    inspection_free(&inspection);
    memcpy(count, &(uint64_t){10000000}, sizeof(uint64_t));
    assert_refused(large, size, "at most");
    munmap(large, size);
    sample_dump_close(&sample);
}

static void a_blob_may_gain_fields_but_not_be_cut(void **state) {
    struct inspection inspection = {.sm = 120, .gpu = "a GPU", .fault = {.grid = 7, .settled = true}};
    struct problem problem;
    struct buffer blob = {0};
    (void)state;
    inspection_encode(&blob, &inspection);
    buffer_add(&blob, "\xf0\x03\0\0new", 7);
    assert_false(inspection_decode(blob.bytes, blob.size - 1, &inspection, &problem));
    assert_true(inspection_decode(blob.bytes, blob.size, &inspection, &problem));
    assert_int_equal(inspection.sm, 120);
    assert_string_equal(inspection.gpu, "a GPU");
    assert_string_equal(inspection.fault.place.text, "");
    assert_int_equal(inspection.fault.grid + inspection.fault.settled, 0);
    inspection_free(&inspection);
    buffer_free(&blob);
}

static void a_full_blob_drops_the_largest_groups_and_counts_their_warps(void **state) {
    static struct inspected_block blocks[1024];
    static struct inspected_position positions[100];
    struct inspection inspection = {.positions = positions, .position_count = 100};
    struct problem problem;
    struct buffer blob = {0};
    (void)state;
    for (size_t i = 0; i < 100; i++)
        positions[i] = (struct inspected_position){.warps = 1024, .blocks = blocks, .block_count = 1024};
    inspection_encode(&blob, &inspection);
    assert_in_range(blob.size, INSPECTION_MAX_BYTES / 2, INSPECTION_MAX_BYTES);
    assert_true(inspection_decode(blob.bytes, blob.size, &inspection, &problem));
    assert_int_equal(inspection.position_count * 1024 + inspection.unlisted_warps, 100 * 1024);
    inspection_free(&inspection);
    buffer_free(&blob);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_or_foreign_file_is_refused),
        cmocka_unit_test(a_dump_may_have_a_million_sections_but_not_ten),
        cmocka_unit_test(a_blob_may_gain_fields_but_not_be_cut),
        cmocka_unit_test(a_full_blob_drops_the_largest_groups_and_counts_their_warps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
