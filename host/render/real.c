/* Floating-point numbers as exact decimal text. The usual sizes take integer arithmetic, and the rest take libc. */
#include "render/real.h"

#include "render/digits.h"

#include <devlog/detail/layout.h>

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 wide;

#define FAST_DIGITS 17
#define LIMBS 20 /* The largest product, the least double times 5^341, takes 14 limbs of 64 bits. */

struct real real_from_bits(unsigned scalar, uint64_t bits) {
    const bool is_double = scalar == DEVLOG_SCALAR_F64;
    const int fraction_bits = is_double ? 52 : scalar == DEVLOG_SCALAR_F32 ? 23 : scalar == DEVLOG_SCALAR_F16 ? 10 : 7;
    const int exponent_bits = is_double ? 11 : scalar == DEVLOG_SCALAR_F16 ? 5 : 8;
    const int top = (1 << exponent_bits) - 1;
    const int biased = (int)(bits >> fraction_bits & (unsigned)top);
    const uint64_t one = UINT64_C(1) << fraction_bits;
    const uint64_t fraction = bits & (one - 1);
    return (struct real){
        .kind = biased != top   ? REAL_FINITE
                : fraction == 0 ? REAL_INFINITE
                                : REAL_NAN,
        .negative = (bits >> (fraction_bits + exponent_bits) & 1) != 0,
        .starts_binade = fraction == 0 && biased > 1,
        .is_double = is_double,
        .exponent = (biased == 0 ? 1 : biased) - top / 2 - fraction_bits,
        .mantissa = biased == 0 ? fraction : fraction | one,
    };
}

static int least(int a, int b) {
    return a < b ? a : b;
}

static uint64_t power_of_five(int exponent) {
    return digits_powers[exponent] >> exponent;
}

/* Returns floor(log10(2^exponent)), exactly for every exponent of a double. */
static int tens_in(int exponent) {
    return (exponent * 315653) >> 20;
}

static int multiply(uint64_t *limbs, int count, uint64_t factor) {
    wide carry = 0;
    for (int i = 0; i < count; ++i) {
        carry += (wide)limbs[i] * factor;
        limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    limbs[count] = (uint64_t)carry;
    return count + (carry != 0);
}

/* Divides a number of `count` limbs in place, and returns whether the division was exact. */
static bool divide(uint64_t *limbs, int count, uint64_t divisor) {
    wide rest = 0;
    for (int i = count; i-- > 0;) {
        rest = rest << 64 | limbs[i];
        limbs[i] = (uint64_t)(rest / divisor);
        rest -= (wide)limbs[i] * divisor;
    }
    return rest == 0;
}

/* Returns floor(number * 2^twos * 10^tens), which must be from 1 to 2^64 - 1. */
static uint64_t scale(uint64_t number, int twos, int tens, bool *exact) {
    uint64_t limbs[LIMBS] = {number};
    int count = 1;
    *exact = true;
    twos += tens;
    for (int left = tens; left > 0; left -= 19)
        count = multiply(limbs, count, power_of_five(least(left, 19)));
    for (int left = twos; left > 0; left -= 63)
        count = multiply(limbs, count, UINT64_C(1) << least(left, 63));
    for (int left = -tens; left > 0; left -= 19)
        *exact &= divide(limbs, count, power_of_five(least(left, 19)));
    if (twos >= 0)
        return limbs[0];
    const int first = -twos / 64, shift = -twos % 64;
    for (int i = 0; i < first; ++i)
        *exact &= limbs[i] == 0;
    *exact &= (limbs[first] & ((UINT64_C(1) << shift) - 1)) == 0;
    return (uint64_t)(((wide)limbs[first + 1] << 64 | limbs[first]) >> shift);
}

/* Rounds to the nearest multiple of `unit`, and to the even one in a tie, given twice the number. */
static uint64_t round_twice(uint64_t twice, bool exact, uint64_t unit) {
    const uint64_t whole = twice / (2 * unit), rest = twice % (2 * unit);
    return whole + (rest > unit || (rest == unit && (!exact || whole % 2 == 1)));
}

/* A decimal number of `count` digits, of which the first stands for 10^tens. */
struct decimal {
    uint64_t digits;
    int count;
    int tens;
};

static struct decimal round_to_digits(const struct real *real, int count) {
    if (real->mantissa == 0)
        return (struct decimal){0, count, 0};
    const int guess = tens_in(real->exponent + 63 - __builtin_clzll(real->mantissa)); /* It may be one too low. */
    bool exact;
    const uint64_t twice = scale(real->mantissa, real->exponent + 1, count - 1 - guess, &exact);
    const bool longer = twice / 2 >= digits_powers[count];
    const uint64_t digits = round_twice(twice, exact, longer ? 10 : 1);
    const bool carried = digits == digits_powers[count];
    return (struct decimal){carried ? digits / 10 : digits, count, guess + longer + carried};
}

static size_t put_scientific(char *start, struct decimal decimal, char letter) {
    char *to = digits_put_last(start + 1, decimal.digits, (unsigned)decimal.count);
    start[0] = start[1];
    start[1] = '.';
    to -= decimal.count == 1;
    *to++ = letter;
    *to++ = decimal.tens < 0 ? '-' : '+';
    const unsigned tens = (unsigned)abs(decimal.tens);
    return (size_t)(digits_put_last(to, tens, tens < 100 ? 2 : 3) - start);
}

static size_t put_point(char *start, uint64_t whole, uint64_t fraction, int places) {
    char *to = digits_put(start, whole);
    if (places > 0) {
        *to = '.';
        to = digits_put_last(to + 1, fraction, (unsigned)places);
    }
    return (size_t)(to - start);
}

/* Lays a number out as %g does, with no trailing zeros, and an exponent only if it is tiny or at least 10^limit. */
static size_t put_general(char *to, struct decimal decimal, int limit, char letter) {
    for (; decimal.count > 1 && decimal.digits % 10 == 0; --decimal.count)
        decimal.digits /= 10;
    if (decimal.tens < -4 || decimal.tens >= limit)
        return put_scientific(to, decimal, letter);
    const int places = decimal.count - 1 - decimal.tens;
    if (places <= 0)
        return put_point(to, decimal.digits * digits_powers[-places], 0, 0);
    return put_point(to, decimal.tens < 0 ? 0 : decimal.digits / digits_powers[places], decimal.digits, places);
}

static bool below_2_to_64(const struct real *real) {
    return real->exponent <= __builtin_clzll(real->mantissa | 1);
}

static size_t put_fixed(char *to, const struct real *real, int places) {
    if (real->exponent >= 0)
        return put_point(to, real->mantissa << real->exponent, 0, places);
    /* The product is below 2^117, so a longer shift would round it to 0 as well. */
    const int shift = least(-real->exponent, 127);
    const uint64_t whole = shift < 64 ? real->mantissa >> shift : 0;
    const wide product = (wide)(real->mantissa - (shift < 64 ? whole << shift : 0)) * digits_powers[places];
    const wide half = (wide)1 << (shift - 1), rest = product & (2 * half - 1);
    uint64_t fraction = (uint64_t)(product >> shift);
    fraction += rest > half || (rest == half && (places > 0 ? fraction : whole) % 2 == 1);
    return put_point(to, whole + (fraction == digits_powers[places]), fraction, places);
}

static size_t put_by_libc(char *to, const struct real *real, char conversion, int precision, bool alternate) {
    const double number = ldexp((double)real->mantissa, real->exponent);
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t before = uselocale(plain);
    int length;
#define PUT(letter) snprintf(to, REAL_MAX_BYTES, alternate ? "%#.*" letter : "%.*" letter, precision, number)
    switch (conversion) {
    case 'e':
        length = PUT("e");
        break;
    case 'E':
        length = PUT("E");
        break;
    case 'g':
        length = PUT("g");
        break;
    case 'G':
        length = PUT("G");
        break;
    case 'a':
        length = PUT("a");
        break;
    case 'A':
        length = PUT("A");
        break;
    default:
        length = PUT("f");
    }
#undef PUT
    uselocale(before);
    if (plain != (locale_t)0)
        freelocale(plain);
    return length < 0 ? 0 : (size_t)length;
}

size_t real_put(char *to, const struct real *real, char conversion, int precision, bool alternate) {
    const int places = precision < 0 ? 6 : precision;
    if (!alternate && places <= FAST_DIGITS) {
        const int significant = places > 0 ? places : 1;
        if ((conversion == 'f' || conversion == 'F') && below_2_to_64(real))
            return put_fixed(to, real, places);
        if ((conversion == 'e' || conversion == 'E') && places < FAST_DIGITS)
            return put_scientific(to, round_to_digits(real, places + 1), conversion);
        if (conversion == 'g' || conversion == 'G')
            return put_general(to, round_to_digits(real, significant), significant, conversion == 'g' ? 'e' : 'E');
    }
    return put_by_libc(to, real, conversion, precision, alternate);
}

/* Finds the integers that read back as this number, at a scale where there are several, and drops digits while one is
 * left. The ends of that range read back as the neighbour with the even mantissa. */
static struct decimal fewest_digits(const struct real *real) {
    const int tens = 1 - tens_in(real->exponent);
    const bool has_ends = real->mantissa % 2 == 0;
    bool exact;
    uint64_t low = scale(4 * real->mantissa - (real->starts_binade ? 1 : 2), real->exponent - 2, tens, &exact);
    low += !(exact && has_ends);
    uint64_t high = scale(4 * real->mantissa + 2, real->exponent - 2, tens, &exact);
    high -= exact && !has_ends;
    const uint64_t twice = scale(real->mantissa, real->exponent + 1, tens, &exact);
    const int most = (int)digits_count(twice / 2) - 1;
    int dropped = 0;
    for (; dropped < most && (low + 9) / 10 <= high / 10; ++dropped) {
        low = (low + 9) / 10;
        high /= 10;
    }
    const uint64_t nearest = round_twice(twice, exact, digits_powers[dropped]);
    const uint64_t digits = nearest < low ? low : nearest > high ? high : nearest;
    const int count = (int)digits_count(digits);
    return (struct decimal){digits, count, count - 1 + dropped - tens};
}

size_t real_put_shortest(char *to, const struct real *real) {
    if (real->mantissa == 0)
        return put_point(to, 0, 0, 0);
    const struct decimal decimal = fewest_digits(real);
    const int limit = real->is_double ? 16 : 9;
    /* An integer's own digits are no longer than zeros in their place: a half's 65504, and not 65500. */
    if (real->exponent >= 0 && decimal.tens < limit)
        return put_fixed(to, real, 0);
    return put_general(to, decimal, limit, 'e');
}
