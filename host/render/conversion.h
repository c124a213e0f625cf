/* One conversion of a format, such as %-8.3f: reads it, and prints a value by it. */
#ifndef DEVLOG_RENDER_CONVERSION_H
#define DEVLOG_RENDER_CONVERSION_H

#include "base/buffer.h"
#include "ring/record.h"

#define CONVERSION_NONE (-1)
#define CONVERSION_STAR (-2)

struct conversion {
    char letter; /* NUL if it is not one that devlog prints, such as n. */
    char sign;   /* What stands before a number that isn't negative: '+', ' ' or NUL. */
    bool left;
    bool zeros;
    bool alternate;
    uint8_t bits; /* 8 for hh, 16 for h, and otherwise 0. */
    int width;
    int precision;
};

/* %v */
extern const struct conversion conversion_natural;

/* Reads what follows a %, and returns its end. */
const char *conversion_read(const char *text, struct conversion *conversion);

/* Give a * its argument. False if that is no integer. */
bool conversion_set_width(struct conversion *conversion, const struct value *value);
bool conversion_set_precision(struct conversion *conversion, const struct value *value);

/* False, with nothing added, if the value is of the wrong kind. */
bool conversion_add(struct buffer *buffer, const struct conversion *conversion, const struct value *value);

#endif
