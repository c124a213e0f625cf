/* Integers as decimal digits, without the cost of printf. */
#ifndef DEVLOG_RENDER_DIGITS_H
#define DEVLOG_RENDER_DIGITS_H

#include "base/buffer.h"
#include "ring/value.h"

#include <stdint.h>

#define DIGITS_MAX 20U

extern const uint64_t digits_powers[DIGITS_MAX]; /* The powers of ten. */
extern const char digits_pairs[201];

static inline unsigned digits_count(uint64_t number) {
    const unsigned guess = (64U - (unsigned)__builtin_clzll(number | 1)) * 1233U >> 12;
    return guess + ((number | 1) >= digits_powers[guess]);
}

/* Stores a number's last `count` digits, with leading zeros, and returns their end. */
static inline char *digits_put_last(char *to, uint64_t number, unsigned count) {
    unsigned left = count;
    for (; left >= 2; left -= 2, number /= 100)
        memcpy(to + left - 2, digits_pairs + number % 100 * 2, 2);
    if (left == 1)
        *to = (char)('0' + number % 10);
    return to + count;
}

static inline char *digits_put(char *to, uint64_t number) {
    return digits_put_last(to, number, digits_count(number));
}

static inline void digits_add(struct buffer *buffer, uint64_t number) {
    char *to = buffer_reserve(buffer, DIGITS_MAX);
    if (to != NULL)
        buffer->size += (size_t)(digits_put(to, number) - to);
}

static inline void digits_add_after(struct buffer *buffer, const char *text, uint64_t number) {
    buffer_add_text(buffer, text);
    digits_add(buffer, number);
}

/* Stores a 128-bit number in DIGITS_WIDE_MAX bytes at most, and returns its end. */
#define DIGITS_WIDE_MAX 39U
char *digits_put_wide(char *to, unsigned_128 number);

/* Adds three numbers as a JSON array, such as [1,2,3]. */
void digits_add_triple(struct buffer *buffer, const uint32_t numbers[3]);

/* Divides, rounding down, so that a time before 1970 has a positive remainder too. */
static inline int64_t digits_split(int64_t number, int64_t unit, uint64_t *remainder) {
    const bool borrows = number % unit < 0;
    *remainder = (uint64_t)(number % unit + (borrows ? unit : 0));
    return number / unit - borrows;
}

/* Stores seconds since midnight in the form 12:00:03, and returns the end of that text. */
char *digits_put_time_of_day(char *to, uint64_t seconds);

#endif
