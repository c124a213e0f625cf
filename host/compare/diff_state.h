/* What a diff is made of, and its stages. Only this room includes it. */
#ifndef DEVLOG_COMPARE_DIFF_STATE_H
#define DEVLOG_COMPARE_DIFF_STATE_H

#include "compare/diff.h"
#include "compare/run.h"

/* The words of an item's key while a run is sorted. Those of one warp of one launch are equal. */
enum {
    KEY_LAUNCH, /* The stream pair << KEY_PAIR_SHIFT | the launch's number or grid id, and later its order. */
    KEY_NODE,
    KEY_BLOCK, /* z << 48 | y << 32 | x, or a host thread's number. */
    KEY_WARP
};
#define KEY_PAIR_SHIFT 44U
#define KEY_LAUNCH_MASK ((UINT64_C(1) << KEY_PAIR_SHIFT) - 1)

/* The rings that are compared with each other. */
struct stream_pair {
    struct stream *of[SIDES]; /* One may be NULL. */
    bool by_grid;             /* Launches are matched in order of grid id, as their numbers can't be used. */
};

/* What became of a record, or of two that were matched. */
enum match {
    MATCH_SAME,
    MATCH_DIFFERENT,
    MATCH_ONLY_IN_A,
    MATCH_ONLY_IN_B,
    MATCH_DOUBTFUL,  /* They differ, but come after a gap, so they may be different occurrences. */
    MATCH_UNCHECKED, /* What it should be compared with may be missing. */
    MATCH_SAMPLED,   /* Chance chose it, so the other run need have nothing like it. */
    MATCH_KINDS
};

/* A step is the number of shared records that a thread has made before, in its high bits. Records that the other run
 * can't be expected to have are numbered in the low bits, and come before the shared record that follows them. */
#define STEP_SHIFT 20U

/* Differences are ordered by these words, most significant first. None depends on the order in which warps ran. */
enum { AT_HOST, AT_LAUNCH, AT_NODE, AT_STEP, AT_STATEMENT, AT_STREAM, AT_BLOCK, AT_THREAD, AT_OCCURRENCE, AT_WORDS };

struct difference {
    bool found;
    uint64_t at[AT_WORDS];
    uint32_t lane;
    struct entry entries[SIDES]; /* A run that has no such record has a NULL site here. */
};

/* A difference with its values. */
struct kept_difference {
    struct difference difference;
    struct buffer bodies[SIDES];
};

/* A statement, as both runs have it. */
struct statement_pair {
    const struct logged_statement *of[SIDES]; /* One may be NULL. */
    bool loose;
    bool chosen;                   /* The options don't leave it out. */
    bool sampled;                  /* Only some of its firings have records, and the order of warps decides which. */
    bool many_threads[SIDES];      /* More than one thread logged it in some ring. */
    bool counts_differ;            /* It is sampled, and fired more often in one run. */
    bool counts_unsure;            /* It seems to have, but the counts are not exact. */
    uint64_t firings[SIDES];       /* If either is so, these are the counts, */
    const struct ring *counted_in; /* and this is their ring in one run, or NULL if they are those of the whole runs. */

    uint64_t matches[MATCH_KINDS];
    struct difference first; /* Its entries have no bodies. */
    double largest_error;    /* The largest finite distance between two numbers that differ. */
    bool nonfinite;          /* Some differ by a NaN or an infinity. */
};

struct diff {
    struct diff_options options;
    struct run runs[SIDES];
    struct buffer streams;    /* A struct stream_pair for each. */
    struct buffer statements; /* A struct statement_pair for each, in order of file and line. */

    uint64_t matches[MATCH_KINDS];
    bool any_cut;                     /* Strings or arrays were compared only as far as they were kept. */
    struct kept_difference in_kernel; /* The first certain difference in a kernel, */
    struct kept_difference on_host;   /* the first in host code, */
    struct kept_difference doubtful;  /* and the first that is not certain. */
    int64_t launch_start_ns[SIDES];   /* When the launch of `in_kernel` first logged, or INT64_MAX if it didn't. */
};

static inline size_t diff_statement_count(const struct diff *diff) {
    return ITEM_COUNT(struct statement_pair, diff->statements);
}

static inline struct statement_pair *diff_statement(const struct diff *diff, size_t index) {
    return &ITEMS(struct statement_pair, diff->statements)[index];
}

static inline struct stream_pair *diff_stream(const struct diff *diff, size_t index) {
    return &ITEMS(struct stream_pair, diff->streams)[index];
}

static inline bool statement_is_shared(const struct statement_pair *pair) {
    return pair->of[SIDE_A] != NULL && pair->of[SIDE_B] != NULL;
}

/* The statement as A has it, or else as B has it. */
static inline const struct site *statement_site(const struct statement_pair *pair) {
    return pair->of[pair->of[SIDE_A] != NULL ? SIDE_A : SIDE_B]->site;
}

/* A side that has a record of the difference. It is A if both have. */
static inline size_t difference_side(const struct difference *difference) {
    return difference->entries[SIDE_A].site != NULL ? SIDE_A : SIDE_B;
}

static inline bool difference_has_both(const struct difference *difference) {
    return difference->entries[SIDE_A].site != NULL && difference->entries[SIDE_B].site != NULL;
}

static inline struct devlog_record difference_record(const struct difference *difference, size_t side) {
    return record_of_lane(&difference->entries[side], difference->lane);
}

/* The stages, in order, once both runs have been read. Their failures go to the scratch. */
void diff_pair_streams(struct diff *diff);
void diff_pair_threads(struct diff *diff);
void diff_walk(struct diff *diff);
void diff_count_firings(struct diff *diff);

/* The first certain difference, or else the first doubtful one, or else NULL. */
const struct difference *diff_first(const struct diff *diff);

/* Calls `each` for the first `most` mismatches of a difference that has both records, and for the one with the largest
 * error, if that is not among them. Returns how many there are in all. */
uint64_t difference_visit_values(const struct diff *diff, const struct difference *difference, uint64_t most,
                                 void (*each)(const struct mismatch *mismatch, bool largest, void *user), void *user);

/* The name of the kernel in which one run has its record of a difference, or "" if that is not known. */
const char *difference_kernel(const struct diff *diff, const struct difference *difference, size_t side);

/* Adds to `list` a pointer to each statement that differs, with the earliest difference first. */
void diff_list_statements(const struct diff *diff, struct buffer *list);

/* Whether the statement is certain to differ. */
bool statement_differs(const struct statement_pair *pair);

/* Whether any launches were matched in order of grid id. */
bool diff_used_grids(const struct diff *diff);

#endif
