/* One conversion of a format, such as %-8.3f: reads it, and prints a value by it. */
#ifndef DEVLOG_RENDER_CONVERSION_H
#define DEVLOG_RENDER_CONVERSION_H

#include "base/buffer.h"
#include "ring/record.h"

#define CONVERSION_NONE (-1)
#define CONVERSION_STAR (-2)

struct conversion {
    char letter; /* The conversion's letter, or NUL for one that devlog doesn't print, such as n. */
    char sign;   /* What stands before a number that isn't negative: '+', ' ' or NUL. */
    bool left;
    bool zeros;
    bool alternate;
    uint8_t bits; /* The value is cut to this many bits: 8 for hh and 16 for h. Otherwise it is 0. */
    int width;
    int precision;
};

/* The conversion %v, which prints any value in the form that suits its type. */
extern const struct conversion conversion_natural;

/* Reads what follows a %, and returns its end. */
const char *conversion_read(const char *text, struct conversion *conversion);

/* These give a * its argument. They return false if the argument is not an integer. */
bool conversion_set_width(struct conversion *conversion, const struct value *value);
bool conversion_set_precision(struct conversion *conversion, const struct value *value);

/* Says how many parts of a list follow the `shown` ones, and why they are missing: "... 12 more". */
void conversion_add_missing(struct buffer *buffer, const struct value *list, uint64_t shown);

/* Prints a value, or each element of a composite. Returns false, with nothing added, if it is of the wrong kind. */
bool conversion_add(struct buffer *buffer, const struct conversion *conversion, const struct value *value);

#endif
