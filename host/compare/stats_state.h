/* What statistics are made of. Only this room includes it. */
#ifndef DEVLOG_COMPARE_STATS_STATE_H
#define DEVLOG_COMPARE_STATS_STATE_H

#include "compare/catalog.h"
#include "compare/coverage.h"
#include "compare/stats.h"
#include "compare/values.h"

struct extreme {
    double number;      /* The value, rounded. */
    struct value value; /* The value in its own type. */
};

/* The values of an argument, of a struct's field or of a vector's component. An array's elements share one. */
struct series {
    uint32_t statement;
    uint32_t argument;
    size_t name; /* Where its name is in the statistics' `names`. */
    uint64_t count;
    uint64_t finite; /* The least, the greatest and the sum cover only these. */
    uint64_t nans;
    uint64_t infinities;
    struct extreme least;
    struct extreme greatest;
    long double sum;
    bool has_pointers;
    struct entry first_nan; /* The entry that was logged first of those with a NaN. It has no body. */
    uint32_t first_nan_lane;
    size_t first_nan_name; /* Where `names` has that value's name, with its indices. */
};

struct durations {
    uint64_t count;
    long double total_ns;
    int64_t least_ns;
    int64_t greatest_ns;
};

struct span_stats {
    struct durations all;
    struct durations by_warp[32]; /* By the warp's index in its block. Host code has none. */
};

struct statement_stats {
    const struct logged_statement *logged; /* This is set once reading has ended. */
    uint64_t records;                      /* How many passed the filter. */
    struct span_stats *spans;              /* NULL unless it is a span. */
    const struct series *series;           /* Its own, side by side. These too are set at the end. */
    size_t series_count;
};

struct stats {
    struct catalog catalog;
    struct coverage coverage;
    struct buffer statements; /* A struct statement_stats for each in the catalog, and at the end in order of line. */
    struct buffer series;     /* A struct series for each. */
    struct table series_by_key;
    struct buffer names; /* Users' text. Each name ends in NUL. */
    uint64_t records;
    uint64_t lost_elements; /* Elements of arrays that were lost, */
    uint64_t cut_elements;  /* or that were more than the writer keeps. */
    bool failed;
};

static inline size_t stats_statement_count(const struct stats *stats) {
    return ITEM_COUNT(struct statement_stats, stats->statements);
}

static inline struct statement_stats *stats_statement(const struct stats *stats, size_t index) {
    return &ITEMS(struct statement_stats, stats->statements)[index];
}

static inline bool series_has_mean(const struct series *series) {
    return series->finite > 0 && !series->has_pointers;
}

static inline double series_mean(const struct series *series) {
    return (double)(series->sum / (long double)series->finite);
}

static inline struct devlog_record series_first_nan(const struct series *series) {
    return record_of_lane(&series->first_nan, series->first_nan_lane);
}

static inline double durations_mean_ns(const struct durations *durations) {
    return (double)(durations->total_ns / (long double)durations->count);
}

#endif
