/* Floating-point numbers as exact decimal text, whatever the program's locale. */
#ifndef DEVLOG_RENDER_REAL_H
#define DEVLOG_RENDER_REAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REAL_MAX_PRECISION 4096
#define REAL_MAX_BYTES (REAL_MAX_PRECISION + 320)

enum real_kind { REAL_FINITE, REAL_INFINITE, REAL_NAN };

/* A finite number is mantissa * 2^exponent, and its neighbours in its own type are one step of the mantissa away. */
struct real {
    enum real_kind kind;
    bool negative;
    bool starts_binade; /* The neighbour below is only half a step away. */
    bool is_double;
    int exponent;
    uint64_t mantissa;
};

/* `scalar` is a floating enum devlog_scalar. */
struct real real_from_bits(unsigned scalar, uint64_t bits);

/* These two store a finite number with no sign and no NUL, in REAL_MAX_BYTES at most, and return its length. */

/* Prints as printf's %f, %e, %g or %a. A negative precision is none, and `alternate` is the # flag. */
size_t real_put(char *to, const struct real *real, char conversion, int precision, bool alternate);

/* Prints the fewest digits that read back as the same number of its own type. */
size_t real_put_shortest(char *to, const struct real *real);

#endif
