/* Integers as decimal digits, without the cost of printf. */
#include "render/digits.h"

const uint64_t digits_powers[DIGITS_MAX] = {1U,
                                            10U,
                                            100U,
                                            1000U,
                                            10000U,
                                            100000U,
                                            1000000U,
                                            10000000U,
                                            100000000U,
                                            1000000000U,
                                            10000000000U,
                                            100000000000U,
                                            1000000000000U,
                                            10000000000000U,
                                            100000000000000U,
                                            1000000000000000U,
                                            10000000000000000U,
                                            100000000000000000U,
                                            1000000000000000000U,
                                            10000000000000000000U};

const char digits_pairs[201] = "00010203040506070809101112131415161718192021222324"
                               "25262728293031323334353637383940414243444546474849"
                               "50515253545556575859606162636465666768697071727374"
                               "75767778798081828384858687888990919293949596979899";

void digits_add_triple(struct buffer *buffer, const uint32_t numbers[3]) {
    digits_add_after(buffer, "[", numbers[0]);
    digits_add_after(buffer, ",", numbers[1]);
    digits_add_after(buffer, ",", numbers[2]);
    buffer_add_char(buffer, ']');
}

char *digits_put_time_of_day(char *to, uint64_t seconds) {
    to = digits_put_last(to, seconds / 3600, 2);
    *to++ = ':';
    to = digits_put_last(to, seconds / 60 % 60, 2);
    *to++ = ':';
    return digits_put_last(to, seconds % 60, 2);
}

char *digits_put_wide(char *to, unsigned_128 number) {
    if (number >> 64 == 0)
        return digits_put(to, (uint64_t)number);
    const uint64_t scale = digits_powers[DIGITS_MAX - 1];
    return digits_put_last(digits_put_wide(to, number / scale), (uint64_t)(number % scale), DIGITS_MAX - 1);
}
