/* The sorter gives back every item, in order, whether it holds them in memory or in files. */
#include "compare/sorter.h"
#include "compare/table.h"
#include "fixture.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_BODY_BYTES 100000U

static uint8_t pattern[LARGEST_BODY_BYTES + 256];
static unsigned warnings;

static void count_warning(const struct scratch *scratch) {
    (void)scratch;
    warnings++;
}

/* An item's step is its number, and all else that is checked follows from that. */
static void fill(struct sorter *sorter, struct dice *dice, uint64_t count) {
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i * 7 + i / 256);
    for (uint64_t number = 0; number < count; number++) {
        const struct item item = {
            .key = {dice_below(dice, 3), dice_bits(dice, 8) & UINT64_C(3) << 62, 0, dice_below(dice, 9)},
            .step = number,
            .entry = {.seq = hash_number(0, number),
                      .body = pattern + number % 256,
                      .body_bytes = number % 500 == 7 ? LARGEST_BODY_BYTES : (uint32_t)(number % 5 * 4)}};
        sorter_add(sorter, &item);
    }
    sorter_finish(sorter);
}

static void assert_sorted(struct sorter *sorter, uint64_t count) {
    struct item last = {0};
    uint64_t given = 0;
    for (const struct item *item; (item = sorter_next(sorter)) != NULL; last = *item, given++) {
        const int order = keys_order(last.key, item->key);
        assert_true(given == 0 || order < 0 || (order == 0 && last.step < item->step));
        assert_int_equal(item->entry.seq, hash_number(0, item->step));
        assert_int_equal(item->entry.body_bytes, item->step % 500 == 7 ? LARGEST_BODY_BYTES : item->step % 5 * 4);
        assert_int_equal(memcmp(item->entry.body, pattern + item->step % 256, item->entry.body_bytes), 0);
    }
    assert_int_equal(given, count);
}

static void items_come_back_in_stable_order_with_any_amount_of_memory(void **state) {
    struct fixture *fixture = *state;
    static const size_t memories[] = {512, 8192, 200000, 16U << 20};
    static const uint64_t counts[] = {3000, 0, 1, 777};
    for (size_t i = 0; i < sizeof memories / sizeof *memories; i++) {
        struct scratch scratch = {.folder = fixture->folder, .memory_bytes = memories[i], .warn = count_warning};
        struct sorter *sorter = sorter_open(&scratch);
        warnings = 0;
        for (size_t use = 0; use < sizeof counts / sizeof *counts; use++) {
            fill(sorter, &fixture->dice, counts[use]);
            assert_sorted(sorter, counts[use]);
            assert_int_equal(scratch.file_bytes, 0);
        }
        assert_int_equal(scratch.error, 0);
        assert_int_equal(warnings, memories[i] < 16U << 20);
        sorter_close(sorter);
    }
}

static void the_temporary_file_has_no_name(void **state) {
    struct fixture *fixture = *state;
    struct scratch scratch = {.folder = fixture->folder, .memory_bytes = 8192};
    struct sorter *sorter = sorter_open(&scratch);
    fill(sorter, &fixture->dice, 100);
    assert_true(scratch.file_bytes > 0);
    assert_int_equal(rmdir(fixture->folder), 0); /* Only an empty folder can be removed. */
    assert_int_equal(mkdir(fixture->folder, 0700), 0);
    sorter_close(sorter);
}

static void a_folder_that_is_missing_is_a_failure_and_gives_no_items(void **state) {
    struct fixture *fixture = *state;
    struct scratch scratch = {.folder = fixture->path, .memory_bytes = 8192};
    struct sorter *sorter = sorter_open(&scratch);
    fill(sorter, &fixture->dice, 300);
    assert_null(sorter_next(sorter));
    assert_int_equal(scratch.error, ENOENT);
    sorter_close(sorter);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(items_come_back_in_stable_order_with_any_amount_of_memory),
                                       FIXTURE_TEST(the_temporary_file_has_no_name),
                                       FIXTURE_TEST(a_folder_that_is_missing_is_a_failure_and_gives_no_items)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
