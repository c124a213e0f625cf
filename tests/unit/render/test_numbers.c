/* A conversion's text is libc's wherever C defines it, and %v is the shortest that reads back. */
#include "fixture.h"
#include "render/message.h"

#include <locale.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define ROUNDS 200000

static const char *render(struct fixture *fixture, const char *format, struct value value) {
    static struct values values = {.count = 1};
    values.of[0] = value;
    values.of[0].components = 1;
    message_add_format(&fixture->text, format, &values);
    return fixture_take_text(fixture);
}

static struct value number(uint8_t scalar, uint64_t bits) {
    return (struct value){.scalar = scalar, .bits = {bits}};
}

static struct value of_double(double real) {
    struct value value = {.scalar = DEVLOG_SCALAR_F64};
    memcpy(value.bits, &real, sizeof real);
    return value;
}

static void any_format(char format[32], struct dice *dice, const char *flags, uint32_t precisions, const char *length,
                       const char *letters) {
    char *to = format;
    *to++ = '%';
    for (uint32_t left = dice_below(dice, 2) * dice_below(dice, 4); left > 0; --left)
        *to++ = flags[dice_below(dice, (uint32_t)strlen(flags))];
    if (dice_below(dice, 2) == 0)
        to += sprintf(to, "%u", 1 + dice_below(dice, 30));
    if (precisions > 0 && dice_below(dice, 4) != 0)
        to += sprintf(to, ".%.0u", dice_below(dice, precisions));
    (void)sprintf(to, "%s%c", length, letters[dice_below(dice, (uint32_t)strlen(letters))]);
}

#define assert_as_libc(fixture, format, value, argument)                                                               \
    do {                                                                                                               \
        char expected[8192];                                                                                           \
        (void)snprintf(expected, sizeof expected, format, argument);                                                   \
        const char *got = render(fixture, format, value);                                                              \
        if (strcmp(got, expected) != 0)                                                                                \
            fail_msg("%s gave \"%s\", and libc \"%s\"", format, got, expected);                                        \
    } while (0)

static void integers_print_as_libc_does(void **state) {
    static const char *const lengths[] = {"hh", "h", "", "ll"};
    struct fixture *fixture = *state;
    struct dice *dice = &fixture->dice;
    char format[32];
    for (int i = 0; i < ROUNDS; ++i) {
        const uint32_t size = dice_below(dice, 4);
        const bool is_signed = dice_below(dice, 2) == 0;
        const uint64_t magnitude = dice_bits(dice, 8) >> dice_below(dice, 64);
        const uint64_t bits = i % 3 == 0 ? -magnitude : magnitude;
        any_format(format, dice, is_signed ? "-+ 0" : "-+ 0#", 25, lengths[size], is_signed ? "di" : "uoxX");
        if (size == 3)
            assert_as_libc(fixture, format, number(is_signed ? DEVLOG_SCALAR_I64 : DEVLOG_SCALAR_U64, bits),
                           (long long)bits);
        else
            assert_as_libc(fixture, format, number(DEVLOG_SCALAR_I32, (uint64_t)(int32_t)bits), (int)bits);
    }
}

static void strings_characters_and_pointers_print_as_libc_does(void **state) {
    struct fixture *fixture = *state;
    struct dice *dice = &fixture->dice;
    char format[32];
    for (int i = 0; i < ROUNDS / 10; ++i) {
        const char *text = &"a warp of threads"[dice_below(dice, 18)];
        const struct value string = {.scalar = DEVLOG_SCALAR_STRING, .text = text, .length = (uint32_t)strlen(text)};
        any_format(format, dice, "-", 20, "", "s");
        assert_as_libc(fixture, format, string, text);
        any_format(format, dice, "-", 0, "", "c");
        assert_as_libc(fixture, format, number(DEVLOG_SCALAR_I32, 0x141U + (unsigned)i % 26), 0x141 + i % 26);
        const uintptr_t address = dice_bits(dice, 8) >> dice_below(dice, 64);
        void *pointer;
        memcpy(&pointer, &address, sizeof pointer);
        any_format(format, dice, "-", 0, "", "p");
        assert_as_libc(fixture, format, number(DEVLOG_SCALAR_POINTER, address), pointer);
    }
}

/* The samples are any bits, numbers of an everyday size, exact ties, and the neighbours of powers of ten. */
static double any_double(struct dice *dice) {
    static const double edges[] = {0.0,       -0.0,      INFINITY, -INFINITY, NAN,
                                   0x1p-1074, 0x1p-1022, 0x1p63,   0x1p64,    0x1.fffffffffffffp1023};
    const struct value bits = number(DEVLOG_SCALAR_F64, dice_bits(dice, 8));
    switch (dice_below(dice, 5)) {
    case 0:
        return value_double(&bits, 0);
    case 1:
        return ldexp((double)(int64_t)bits.bits[0], 10 - (int)dice_below(dice, 150));
    case 2:
        return ldexp(dice_below(dice, 4000), -(int)dice_below(dice, 12));
    case 3:
        return pow(10, (int)dice_below(dice, 50) - 25) *
               (1 - ldexp((int)dice_below(dice, 3) - 1, -(int)dice_below(dice, 54)));
    default:
        return edges[dice_below(dice, sizeof edges / sizeof *edges)];
    }
}

static void floats_print_as_libc_does(void **state) {
    static const uint8_t narrow[] = {DEVLOG_SCALAR_F16, DEVLOG_SCALAR_BF16, DEVLOG_SCALAR_F32};
    struct fixture *fixture = *state;
    struct dice *dice = &fixture->dice;
    char format[32];
    for (int i = 0; i < ROUNDS * 2; ++i) {
        const struct value value =
            i % 2 == 0 ? of_double(any_double(dice)) : number(narrow[i % 3], dice_bits(dice, i % 3 == 2 ? 4 : 2));
        any_format(format, dice, "-+ 0#", i % 500 == 0 ? 4097 : 22, "", "ffFeEgGaA");
        assert_as_libc(fixture, format, value, value_double(&value, 0));
    }
}

/* Whether the text is nearer to this positive number than to its neighbours, or as near and the number is even. */
static bool reads_back(const char *text, struct value value) {
    if (value.scalar == DEVLOG_SCALAR_F64)
        return strtod(text, NULL) == value_double(&value, 0);
    if (value.scalar == DEVLOG_SCALAR_F32)
        return strtof(text, NULL) == value_double(&value, 0);
    const struct value before = number(value.scalar, value.bits[0] - 1),
                       after = number(value.scalar, value.bits[0] + 1);
    const double own = value_double(&value, 0), read = strtod(text, NULL), below = value_double(&before, 0);
    const double low = (own + below) / 2;
    const double high = isinf(value_double(&after, 0)) ? own + (own - below) / 2 : (own + value_double(&after, 0)) / 2;
    return value.bits[0] % 2 == 0 ? low <= read && read <= high : low < read && read < high;
}

static void assert_shortest(struct fixture *fixture, struct value value) {
    const double real = value_double(&value, 0);
    if (!isfinite(real) || real <= 0)
        return;
    const char *text = render(fixture, "%v", value);
    if (!reads_back(text, value))
        fail_msg("%a gave %s, which is another number", real, text);
    if (strpbrk(text, ".e") == NULL) {
        assert_true(strtod(text, NULL) == real);
        return;
    }
    int digits = 0;
    for (const char *at = text + strspn(text, "0."); *at != '\0' && *at != 'e'; ++at)
        digits += *at != '.';
    char other[48];
    (void)snprintf(other, sizeof other, "%.*e", digits - 2, real);
    if (digits > 1 && reads_back(other, value))
        fail_msg("%a gave %s, and %s is shorter", real, text, other);
    (void)snprintf(other, sizeof other, "%.*e", digits - 1, real);
    if (reads_back(other, value) && strtold(other, NULL) != strtold(text, NULL))
        fail_msg("%a gave %s, and %s is nearer", real, text, other);
}

static void the_natural_form_is_the_shortest_that_reads_back(void **state) {
    struct fixture *fixture = *state;
    for (uint64_t bits = 0; bits < 0x8000; ++bits) {
        assert_shortest(fixture, number(DEVLOG_SCALAR_F16, bits));
        assert_shortest(fixture, number(DEVLOG_SCALAR_BF16, bits));
        assert_shortest(fixture, number(DEVLOG_SCALAR_F32, dice_bits(&fixture->dice, 4) >> 1));
        assert_shortest(fixture, of_double(fabs(any_double(&fixture->dice))));
    }
    for (int exponent = -1074; exponent < 1024; ++exponent)
        assert_shortest(fixture, of_double(ldexp(1, exponent)));
    assert_string_equal(render(fixture, "%v", number(DEVLOG_SCALAR_F32, 0x3dcccccd)), "0.1");
    assert_string_equal(render(fixture, "%v", number(DEVLOG_SCALAR_F16, 0x7bff)), "65504");
    assert_string_equal(render(fixture, "%v", of_double(-1e23)), "-1e+23");
    assert_string_equal(render(fixture, "%v", of_double(-0.0)), "-0");
}

static void the_point_is_a_point_in_any_locale(void **state) {
    struct fixture *fixture = *state;
    buffer_printf(&fixture->text, "%s/de_DE", fixture->folder);
    char *const command[] = {"localedef", "-i", "de_DE", "-f", "ISO-8859-1", fixture->text.bytes, NULL};
    pid_t child;
    if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0)
        waitpid(child, NULL, 0);
    fixture->text.size = 0;
    setenv("LOCPATH", fixture->folder, 1);
    if (setlocale(LC_NUMERIC, "de_DE") == NULL) {
        print_message("skipped: localedef can't make a German locale here\n");
        skip();
    }
    assert_string_equal(render(fixture, "%.1f", of_double(1.5)), "1.5");
    assert_string_equal(render(fixture, "%#.1f", of_double(1.5)), "1.5");
    assert_string_equal(render(fixture, "%a", of_double(1.5)), "0x1.8p+0");
    assert_string_equal(localeconv()->decimal_point, ",");
    (void)setlocale(LC_NUMERIC, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(integers_print_as_libc_does),
        FIXTURE_TEST(strings_characters_and_pointers_print_as_libc_does),
        FIXTURE_TEST(floats_print_as_libc_does),
        FIXTURE_TEST(the_natural_form_is_the_shortest_that_reads_back),
        FIXTURE_TEST(the_point_is_a_point_in_any_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
