/* Compares the values of two records. These calls keep no state. */
#ifndef DEVLOG_COMPARE_VALUES_H
#define DEVLOG_COMPARE_VALUES_H

#include "ring/record.h"

/* Two floating values are close if they differ by no more than `absolute` + `relative` * the larger magnitude. */
struct tolerance {
    double relative;
    double absolute;
};

/* Two values that differ. They are single numbers or strings, unless they differ in shape. */
struct mismatch {
    uint32_t argument;
    const struct value_path *path;
    const struct value *a;
    const struct value *b;
    double error;          /* How far apart they are, or 0 unless both are finite numbers. */
    double relative_error; /* That, over the larger magnitude. */
    bool nonfinite;        /* They are numbers, and their distance is a NaN or an infinity. */
};

struct values_verdict {
    bool different;
    bool lost;            /* Part of an array was lost, or a type is not known, and so it was not compared. */
    bool cut;             /* Part of a string or an array was more than the writer keeps. */
    double largest_error; /* The largest `error` of any mismatch. */
    bool nonfinite;       /* Some mismatch is. */
};

/* Compares records whose statements have as many arguments, and calls `each`, unless it is NULL, for every mismatch.
 * Numbers are compared by value, whatever their types. All NaNs are equal, and so are all pointers but the null one. */
struct values_verdict values_compare(const struct devlog_record *a, const struct devlog_record *b,
                                     const struct tolerance *tolerance,
                                     void (*each)(const struct mismatch *mismatch, void *user), void *user);

/* A quick test that two entries hold the same numbers in the same lanes. False means only that it can't tell. */
bool entries_hold_the_same(const struct entry *a, const struct entry *b);

/* Hashes a record's values, so that records which are exactly equal hash alike. */
struct value_hashes {
    uint64_t all;
    uint64_t but_floating;
};
struct value_hashes values_hash(const struct devlog_record *record);

/* Makes an entry that holds only this record. Its body is either the record's own, or in `body`. */
struct entry record_alone(const struct devlog_record *record, uint8_t body[DEVLOG_MAX_ENTRY_BYTES]);

static inline struct devlog_record record_of_lane(const struct entry *entry, uint32_t lane) {
    return (struct devlog_record){entry, lane, (uint32_t)__builtin_popcount(entry->lanes & ((1U << lane) - 1))};
}

/* Whether it is a span or a tile whose elements were not read, because its pointer was null. */
static inline bool is_null_sequence(const struct value *value) {
    return value_is_composite(value) && value->of.sent == 0 && value_has_more(value, 0);
}

/* One component of a vector, as a number. */
static inline struct value value_component(const struct value *vector, unsigned component) {
    return (struct value){.scalar = vector->scalar, .components = 1, .bits = {vector->bits[component]}};
}

static inline const char *component_name(unsigned component) {
    return (const char *const[]){"x", "y", "z", "w"}[component];
}

/* Orders two integers of any types exactly, and gives -1, 0 or 1. */
int integers_order(const struct value *a, const struct value *b);

#endif
