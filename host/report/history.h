/* What a report remembers of one ring's entries, in bounded memory.
 *
 * A zeroed history with its `ring` set is empty. It belongs to the report that made it, and has no lock. */
#ifndef DEVLOG_REPORT_HISTORY_H
#define DEVLOG_REPORT_HISTORY_H

#include "base/buffer.h"
#include "render/message.h"
#include "ring/journal.h"

#define HISTORY_RECORDS 8U
#define HISTORY_TAILS 32U

/* These view a struct buffer as an array of `type`. */
#define ITEMS(type, buffer) ((type *)(void *)(buffer).bytes)
#define ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* A copy of an entry, which owns its body. */
struct held {
    struct entry entry;
    struct buffer body;
};

/* Copies `entry` into `held`. If memory runs out, it sets the copy's site to NULL and returns false. */
bool held_set(struct held *held, const struct entry *entry);

/* The last entries of one launch, or of one grid if they name no launch. Entry i is in slot i % HISTORY_RECORDS. */
struct tail {
    uint64_t count;
    struct held entries[HISTORY_RECORDS];
};

struct progress {
    const struct site *site;
    struct bar_reading now;
    double per_second; /* The rate of progress, or 0 if it is unknown. */
    uint64_t first_done;
    int64_t first_ns; /* The time of this round's first record, whose count is `first_done`. */
};

struct history {
    struct history *next;
    const struct ring *ring;
    bool failed; /* Memory ran out while an entry was added. */

    uint64_t stored;
    uint64_t missing;
    bool missing_inexact;
    struct buffer gaps; /* Where the `missing` records were. history.c defines the items. */
    int64_t first_ns;
    int64_t last_ns;
    uint64_t last_grid_id;

    struct buffer bars;     /* Array of struct progress. */
    struct entry last_step; /* The newest entry of any bar, without its body. It shows that its launch began. */
    struct tail tails[HISTORY_TAILS];
    size_t current_tail;

    uint64_t sampled_count; /* This and the next two hold the last sample that history_rate took. */
    int64_t sampled_ns;
    double per_second;
};

void history_add(struct history *history, const struct entry *entry);
void history_free(struct history *history);

/* Counts the missing records that the process's drain thread never reached, going by the ring's present tables. */
uint64_t history_unreached(const struct history *history);

/* Returns the records per second since an earlier call. The first call gives the average over all that was added. */
double history_rate(struct history *history, int64_t now_ns);

/* Stores the last records of `launch`, or of the whole ring if that is NULL, and returns how many there are. They come
 * oldest first, each as an entry that shows one lane. Their bodies are valid until the next history_add. */
size_t history_last(const struct history *history, const struct launch *launch, struct entry last[HISTORY_RECORDS]);

static inline bool entry_names_launch(const struct entry *entry) {
    return entry->launch != 0 || entry->node != 0;
}

/* Whether the launch's grid id can be compared with those of records and marks. A graph's ids repeat at every replay,
 * so they identify no launch. */
bool launch_has_grid_id(const struct launch *launch);

/* Whether the entry is known to come from the launch: it names the launch, or names none and has the same grid id. */
bool entry_is_from(const struct entry *entry, const struct launch *launch);

#endif
