/* The values that users type. */
#include "base/clock.h"
#include "base/parse.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define EACH(item, ...)                                                                                                \
    for (const char *const *(item) = (const char *const[]){__VA_ARGS__, NULL}; *(item) != NULL; ++(item))

static struct problem problem;

static void sizes_are_read_in_every_ordinary_spelling(void **state) {
    (void)state;
    uint64_t bytes;
    EACH(text, "4m", "4M", "4MiB", "4 MB", " 4 mib\r\n", "4096k", "4194304", "4194304 bytes", "4.0M", "4Mi") {
        assert_true(parse_bytes(*text, &bytes, &problem));
        assert_int_equal(bytes, 4 << 20);
    }
    assert_true(parse_bytes(".5G", &bytes, &problem));
    assert_int_equal(bytes, 512 << 20);
    EACH(text, "", "M", "-4M", "4X", "4MM", "4,5M", "1e9", "0x100", "99999999999999999999", "9999999999T")
    assert_false(parse_bytes(*text, &bytes, &problem));
    assert_string_equal(problem.text, "expected a size, such as 64K, 4M or 1GiB");
}

static void times_are_seconds_unless_they_say_otherwise(void **state) {
    (void)state;
    int64_t ns;
    EACH(text, "90", "90s", "90 Seconds", "90000ms", "1.5m", "1.5 min", "0.025h") {
        assert_true(parse_duration(*text, &ns, &problem));
        assert_int_equal(ns, 90 * NS_PER_S);
    }
    assert_true(parse_duration(" OFF ", &ns, &problem));
    assert_int_equal(ns, 0);
    EACH(text, "", "s", "soon", "-1s", "1s2", "99999999999d")
    assert_false(parse_duration(*text, &ns, &problem));
}

static void a_wrong_word_gets_the_list_of_right_ones(void **state) {
    (void)state;
    devlog_level level;
    EACH(text, "warn", "WARN", " Warning ") {
        assert_true(parse_level(*text, &level, &problem));
        assert_string_equal(level_name(level), "warn");
    }
    assert_false(parse_level("warned", &level, &problem));
    assert_string_equal(problem.text, "expected debug, info, warn, error or off");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_every_ordinary_spelling),
        cmocka_unit_test(times_are_seconds_unless_they_say_otherwise),
        cmocka_unit_test(a_wrong_word_gets_the_list_of_right_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
