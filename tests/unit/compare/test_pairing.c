/* Which statement of one build is taken to be which of another. */
#include "compare/pair_statements.h"
#include "fixture.h"

#define MOST 4U

struct written {
    const char *file;
    uint32_t line;
    const char *function;
    const char *format;
    const char *argument;
};

/* Gives A's lines with their partners', as in "10=12 20~25 30". A ~ marks a guess. */
static const char *pairs_of(struct fixture *fixture, const struct written a[MOST], const struct written b[MOST]) {
    static struct site sites[SIDES][MOST];
    struct pairing lists[SIDES][MOST] = {0};
    size_t counts[SIDES] = {0};
    for (size_t side = 0; side < SIDES; side++) {
        const struct written *all = side == SIDE_A ? a : b;
        for (size_t i = 0; i < MOST && all[i].file != NULL; i++, counts[side]++) {
            sites[side][i] = (struct site){.kind = DEVLOG_SITE_LOG,
                                           .file = all[i].file,
                                           .line = all[i].line,
                                           .function = all[i].function,
                                           .format = all[i].format,
                                           .expression = "",
                                           .argument_count = 1,
                                           .arguments = {{.name = all[i].argument}}};
            lists[side][i].site = &sites[side][i];
        }
    }
    assert_true(pair_statements((struct pairing *const[]){lists[SIDE_A], lists[SIDE_B]}, counts));
    for (const struct pairing *one = lists[SIDE_A]; one < lists[SIDE_A] + counts[SIDE_A]; one++) {
        buffer_printf(&fixture->text, "%s%u", one > lists[SIDE_A] ? " " : "", one->site->line);
        if (one->partner != NO_PARTNER)
            buffer_printf(&fixture->text, "%c%u", one->loose ? '~' : '=', lists[SIDE_B][one->partner].site->line);
    }
    return fixture_take_text(fixture);
}

#define BUILD(...) ((const struct written[MOST]){__VA_ARGS__})
#define X(line)                                                                                                        \
    { "a.cu", line, "f", "x %d", "x" }
#define Y(line)                                                                                                        \
    { "a.cu", line, "f", "y %d", "y" }

static void lines_may_shift_and_statements_may_come_and_go(void **state) {
    assert_string_equal(pairs_of(*state, BUILD(X(10), Y(20)), BUILD(Y(27), X(12))), "10=12 20=27");
    assert_string_equal(pairs_of(*state, BUILD(X(10), Y(20)), BUILD(Y(10))), "10 20=10");
}

static void twins_pair_in_order_even_if_one_moves_onto_the_others_line(void **state) {
    assert_string_equal(pairs_of(*state, BUILD(X(11), X(10)), BUILD(X(11), X(12))), "10=11 11=12");
}

static void a_twin_that_ran_alone_is_placed_by_how_far_its_neighbours_moved(void **state) {
    assert_string_equal(pairs_of(*state, BUILD(Y(5), X(10), X(20)), BUILD(Y(15), X(20))), "5=15 10=20 20");
    assert_string_equal(pairs_of(*state, BUILD(Y(5), X(10), X(20)), BUILD(Y(5), X(20))), "5=5 10 20=20");
    assert_string_equal(pairs_of(*state, BUILD(X(20), Y(30)), BUILD(X(20), X(30), Y(40))), "20=30 30=40");
}

static void another_folder_or_conversion_is_no_guess(void **state) {
    assert_string_equal(pairs_of(*state, BUILD(X(1)), BUILD({"/new/src/a.cu", 2, "f", "x %-8.3f", "x"})), "1=2");
}

static void another_file_function_or_argument_is_a_guess(void **state) {
    assert_string_equal(pairs_of(*state, BUILD(X(1)), BUILD({"b.cu", 2, "f", "x %d", "x"})), "1~2");
    assert_string_equal(pairs_of(*state, BUILD(X(1)), BUILD({"a.cu", 2, "g", "x %d", "x"})), "1~2");
    assert_string_equal(pairs_of(*state, BUILD(X(1)), BUILD({"a.cu", 2, "f", "x %d", "z"})), "1~2");
    assert_string_equal(pairs_of(*state, BUILD(X(10), Y(30)), BUILD(X(12), Y(30))), "10~12 30=30");
}

static void the_closest_match_wins(void **state) {
    assert_string_equal(pairs_of(*state, BUILD(X(1)), BUILD({"a.cu", 1, "g", "x %d", "x"}, X(90))), "1=90");
}

static void other_words_are_another_statement(void **state) {
    assert_string_equal(
        pairs_of(*state, BUILD({"a.cu", 1, "f", "fast %d", "x"}), BUILD({"a.cu", 1, "f", "slow %d", "x"})), "1");
    assert_string_equal(pairs_of(*state, BUILD(X(1)), BUILD({"b.cu", 1, "g", "x %d", "z"})), "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(lines_may_shift_and_statements_may_come_and_go),
                                       FIXTURE_TEST(twins_pair_in_order_even_if_one_moves_onto_the_others_line),
                                       FIXTURE_TEST(a_twin_that_ran_alone_is_placed_by_how_far_its_neighbours_moved),
                                       FIXTURE_TEST(another_folder_or_conversion_is_no_guess),
                                       FIXTURE_TEST(another_file_function_or_argument_is_a_guess),
                                       FIXTURE_TEST(the_closest_match_wins),
                                       FIXTURE_TEST(other_words_are_another_statement)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
