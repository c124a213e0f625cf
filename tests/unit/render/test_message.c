/* What a message says where C doesn't define it, and how users' text is escaped. */
#include "base/escape.h"
#include "fixture.h"
#include "render/message.h"

#define VALUE(type, ...)                                                                                               \
    {                                                                                                                  \
        .scalar = DEVLOG_SCALAR_##type, .components = sizeof((uint64_t[]){__VA_ARGS__}) / 8, .bits = { __VA_ARGS__ }   \
    }
#define INT(number) VALUE(I32, (uint64_t)(number))
#define STRING(literal, is_cut)                                                                                        \
    {                                                                                                                  \
        .scalar = DEVLOG_SCALAR_STRING, .components = 1, .cut = (is_cut), .length = sizeof(literal) - 1,               \
        .text = (literal)                                                                                              \
    }
#define ONE_AND_A_HALF 0x3fc00000

static const char *render(struct fixture *fixture, const char *format, const struct value *given, size_t size) {
    static struct values values;
    values.count = (uint32_t)(size / sizeof *given);
    memcpy(values.of, given, size);
    message_add_format(&fixture->text, format, &values);
    return fixture_take_text(fixture);
}
#define RENDER(format, ...) render(*state, format, (struct value[]){__VA_ARGS__}, sizeof((struct value[]){__VA_ARGS__}))

static void the_real_type_sets_the_size(void **state) {
    assert_string_equal(RENDER("%d %d", VALUE(I64, (uint64_t)-5000000000), VALUE(U64, UINT64_MAX)),
                        "-5000000000 18446744073709551615");
    assert_string_equal(RENDER("%d %+d", VALUE(U32, 4294967290), VALUE(U32, 1)), "4294967290 +1");
    assert_string_equal(RENDER("%llx %zu %x", INT(-1), INT(-1), VALUE(I64, UINT64_MAX)),
                        "ffffffff 4294967295 ffffffffffffffff");
    assert_string_equal(RENDER("%hhd %hu", VALUE(U64, 0x180), INT(-1)), "-128 65535");
}

static void a_value_of_an_unknown_type_shows_its_bytes_under_any_conversion(void **state) {
    struct value unknown = STRING("<type 0x3d: 0102>", false);
    unknown.unknown = true;
    assert_string_equal(RENDER("%d %.2f %.3s %d", unknown, unknown, unknown, INT(7)),
                        "<type 0x3d: 0102> <type 0x3d: 0102> <type 0x3d: 0102> 7");
}

static void a_star_takes_an_argument(void **state) {
    assert_string_equal(RENDER("[%*d][%*d]", INT(4), INT(7), INT(-4), INT(7)), "[   7][7   ]");
    assert_string_equal(RENDER("%.*f %.*f", INT(2), VALUE(F32, ONE_AND_A_HALF), INT(-1), VALUE(F32, ONE_AND_A_HALF)),
                        "1.50 1.500000");
}

static void widths_and_precisions_are_capped(void **state) {
    assert_int_equal(strlen(RENDER("%99999999999999999999d", INT(1))), 4096);
    assert_int_equal(strlen(RENDER("%*d", VALUE(I64, UINT64_C(1) << 63), INT(1))), 4096);
    assert_int_equal(strlen(RENDER("%.*f", VALUE(U64, UINT64_MAX), VALUE(F64, 0x7fefffffffffffff))), 309 + 1 + 4096);
}

static void a_vector_prints_each_component_by_the_conversion(void **state) {
    assert_string_equal(RENDER("%v %02x", VALUE(U32, 1, 2, 3), VALUE(I32, 10, 255)), "(1, 2, 3) (0a, ff)");
    assert_string_equal(RENDER("%.1f", VALUE(F16, 0x3c00, 0xc000)), "(1.0, -2.0)");
}

static void every_type_has_a_natural_form(void **state) {
    assert_string_equal(
        RENDER("%v %v %d %v %d", VALUE(BOOL, 1), VALUE(BOOL, 0), VALUE(BOOL, 1), VALUE(CHAR, 'x'), VALUE(CHAR, 'x')),
        "true false 1 x 120");
    assert_string_equal(RENDER("%v %v %v %v", VALUE(POINTER, 0xab), VALUE(POINTER, 0), STRING("text", false), INT(-3)),
                        "0xab (nil) text -3");
    assert_string_equal(RENDER("%5v|%.2v|%v", VALUE(BF16, 0x3fc0), VALUE(F32, 0x40490fdb), VALUE(F16, 0xfc00)),
                        "  1.5|3.1|-inf");
}

static void a_cut_string_shows_it(void **state) {
    assert_string_equal(RENDER("%s|%8s|%.9s", STRING("abcd", true), STRING("abcd", true), STRING("abcd", true)),
                        "abcd...| abcd...|abcd...");
    assert_string_equal(RENDER("%.4s|%s", STRING("abcd", true), VALUE(STRING, 0)), "abcd|(null)");
}

static void a_mismatch_is_visible_and_harmless(void **state) {
    assert_string_equal(RENDER("%s %d", INT(7), VALUE(F32, ONE_AND_A_HALF)), "%!s(7) %!d(1.5)");
    assert_string_equal(RENDER("%d %d %d", INT(7)), "7 %!d(missing) %d");
    assert_string_equal(RENDER("%hhn %1$d %m 100%% %", INT(7)), "%hhn %1$d %m 100% %%!(extra 7)");
    assert_string_equal(RENDER("%*d", STRING("wide", false), INT(7)), "%!d(7)");
}

static void unknown_values_are_question_marks(void **state) {
    struct fixture *fixture = *state;
    message_add_format(&fixture->text, "wait full[%*d] %s", NULL);
    assert_string_equal(fixture_take_text(fixture), "wait full[?] ?");
}

static void assert_escapes(struct fixture *fixture, const char *raw, size_t size, const char *text, const char *json) {
    /* Every offset is tried, since plain text is judged eight bytes at a time. */
    for (size_t before = 0; before < 17; ++before) {
        for (int is_json = 0; is_json < 2; ++is_json) {
            struct buffer expected = {0};
            buffer_printf(&expected, "\n%*s%s plain tail", (int)before, "", is_json ? json : text);
            buffer_printf(&fixture->text, "\n%*s", (int)before, "");
            buffer_add(&fixture->text, raw, size);
            buffer_add_text(&fixture->text, " plain tail");
            (is_json ? escape_json_from : escape_text_from)(&fixture->text, 1);
            assert_string_equal(fixture_take_text(fixture), buffer_text(&expected));
            buffer_free(&expected);
        }
    }
}
#define ESCAPES(raw, text, json) assert_escapes(*state, raw, sizeof(raw) - 1, text, json)

static void no_text_can_move_a_cursor_or_forge_a_line(void **state) {
    ESCAPES("\n\r\t", "\\n\\r\\t", "\\n\\r\\t");
    ESCAPES("\033[2J", "\\x1b[2J", "\\u001b[2J");
    ESCAPES("\0", "\\x00", "\\u0000");
    ESCAPES("\x1f", "\\x1f", "\\u001f");
    ESCAPES("\x7f", "\\x7f", "\\u007f");
    ESCAPES("\xc2\x9b", "\\u009b", "\\u009b");
    ESCAPES("\xe2\x80\xa8", "\\u2028", "\\u2028");
    ESCAPES("\xe2\x80\xae\xe2\x80\xac", "\\u202e\\u202c", "\\u202e\\u202c");
    ESCAPES("\xe2\x81\xa6\xe2\x81\xa9", "\\u2066\\u2069", "\\u2066\\u2069");
}

static void invalid_utf8_is_escaped_and_valid_is_kept(void **state) {
    ESCAPES("\xff", "\\xff", "\\ufffd");
    ESCAPES("\x9b", "\\x9b", "\\ufffd");
    ESCAPES("\xc0\x8a", "\\xc0\\x8a", "\\ufffd\\ufffd");
    ESCAPES("\xe2\x82", "\\xe2\\x82", "\\ufffd\\ufffd");
    ESCAPES("\xed\xa0\x80", "\\xed\\xa0\\x80", "\\ufffd\\ufffd\\ufffd");
    ESCAPES("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\ufffd\\ufffd\\ufffd\\ufffd");
    ESCAPES("é€😀~", "é€😀~", "é€😀~");
    ESCAPES("\"", "\"", "\\\"");
    ESCAPES("\\", "\\", "\\\\");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_real_type_sets_the_size),
        FIXTURE_TEST(a_value_of_an_unknown_type_shows_its_bytes_under_any_conversion),
        FIXTURE_TEST(a_star_takes_an_argument),
        FIXTURE_TEST(widths_and_precisions_are_capped),
        FIXTURE_TEST(a_vector_prints_each_component_by_the_conversion),
        FIXTURE_TEST(every_type_has_a_natural_form),
        FIXTURE_TEST(a_cut_string_shows_it),
        FIXTURE_TEST(a_mismatch_is_visible_and_harmless),
        FIXTURE_TEST(unknown_values_are_question_marks),
        FIXTURE_TEST(no_text_can_move_a_cursor_or_forge_a_line),
        FIXTURE_TEST(invalid_utf8_is_escaped_and_valid_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
