/* What a report remembers of one ring's entries, in bounded memory. */
#ifndef DEVLOG_REPORT_HISTORY_H
#define DEVLOG_REPORT_HISTORY_H

#include "base/buffer.h"
#include "render/message.h"
#include "ring/journal.h"

#define HISTORY_RECORDS 8U
#define HISTORY_TAILS 32U

/* A buffer that is used as an array. */
#define ITEMS(type, buffer) ((type *)(void *)(buffer).bytes)
#define ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* An entry that owns its body. */
struct held {
    struct entry entry;
    struct buffer body;
};

/* False, leaving it with no site, if memory ran out. */
bool held_set(struct held *held, const struct entry *entry);

/* The last entries of one launch, or of all that name none. Entry number i is in slot i % HISTORY_RECORDS. */
struct tail {
    uint64_t count;
    struct held entries[HISTORY_RECORDS];
};

struct progress {
    const struct site *site;
    struct bar_reading now;
    double per_second; /* 0 if it is unknown. */
    uint64_t first_done;
    int64_t first_ns; /* Of this round's first record. */
};

struct history {
    struct history *next;
    const struct ring *ring;
    bool failed; /* Memory ran out. */

    uint64_t stored;
    uint64_t missing;
    bool missing_inexact;
    struct buffer gaps; /* Those that the live stream hadn't come to. */
    int64_t first_ns;
    int64_t last_ns;
    uint64_t last_grid_id;

    struct buffer bars;     /* struct progress */
    struct entry last_step; /* Of any bar, without its body. It shows which launch was running. */
    struct tail tails[HISTORY_TAILS];
    size_t current_tail;

    uint64_t sampled_count; /* For history_rate. */
    int64_t sampled_ns;
    double per_second;
};

void history_add(struct history *history, const struct entry *entry);
void history_free(struct history *history);

/* The missing records that the live stream never came to, by the ring's tables as they are now. */
uint64_t history_unreached(const struct history *history);

/* Records a second, since an earlier call. At first it is the average. */
double history_rate(struct history *history, int64_t now_ns);

/* The last records, oldest first, each as an entry that shows one lane: of `launch`, or of any if that is NULL. Their
 * bodies last until the next history_add. Returns how many. */
size_t history_last(const struct history *history, const struct launch *launch, struct entry last[HISTORY_RECORDS]);

static inline bool entry_names_launch(const struct entry *entry) {
    return entry->launch != 0 || entry->node != 0;
}

bool entry_is_from(const struct entry *entry, const struct launch *launch);

#endif
