/* Reads a record, which is one thread's part of an entry. These calls take no lock, and only read the entry. */
#ifndef DEVLOG_RING_RECORD_H
#define DEVLOG_RING_RECORD_H

#include "ring/entry.h"
#include "ring/value.h"

#define RECORD_MAX_STRING_BYTES 1024U  /* The longest note. A statement's strings are shorter. */
#define RECORD_UNKNOWN_TEXT_BYTES 136U /* Enough for the text of the largest argument of an unknown type. */

struct devlog_record {
    const struct entry *entry;
    uint32_t lane;
    uint32_t rank;
};

/* All the arguments of one record. Their strings and composites point into this, or into the entry's body. */
struct values {
    uint32_t count;
    struct value of[DEVLOG_MAX_ARGS];
    uint32_t words[DEVLOG_MAX_ENTRY_BYTES / 4];
    char unknown_text[DEVLOG_MAX_ARGS][RECORD_UNKNOWN_TEXT_BYTES];
};

/* Reads every argument. The record's entry must not be a loss. */
void record_values(const struct devlog_record *record, struct values *values);

/* Reads one argument, which is quicker. A string, a composite or a type that is not known gives a string with no text,
 * and the number 0. */
struct value record_number(const struct devlog_record *record, uint32_t index);

/* What a DEVLOG_SPAN measured. The span ended at its entry's time. */
struct span_time {
    int64_t duration_ns;
    uint32_t sm;   /* This and `slot` are 0 for host code. */
    uint32_t slot; /* The warp's place in its SM, which no other warp has at the same time. */
};

/* Returns false for any other kind of record. */
bool record_span(const struct devlog_record *record, struct span_time *span);

/* Works out the record's threadIdx. */
void record_thread(const struct devlog_record *record, uint32_t thread[3]);

static inline uint64_t record_seq(const struct devlog_record *record) {
    return record->entry->seq + record->rank;
}

/* Use these two to step through an entry's shown lanes:
 *
 *   for (struct devlog_record record = records_of(entry); record_next(&record);) */
static inline struct devlog_record records_of(const struct entry *entry) {
    return (struct devlog_record){entry, UINT32_MAX, 0};
}

static inline bool record_next(struct devlog_record *record) {
    const uint32_t from = record->lane + 1;
    const uint32_t rest = from < 32 ? record->entry->shown >> from : 0;
    if (rest == 0)
        return false;
    record->lane = from + (uint32_t)__builtin_ctz(rest);
    const uint32_t lanes = record->entry->lanes;
    record->rank =
        lanes == UINT32_MAX ? record->lane : (uint32_t)__builtin_popcount(lanes & ((1U << record->lane) - 1));
    return true;
}

/* Does as record_next, but takes a loss to be one record. */
static inline bool record_next_or_loss(struct devlog_record *record) {
    return record->entry->site != NULL ? record_next(record) : ++record->lane == 0;
}

#endif
