/* One thread's part of an entry, and the values of its arguments. */
#ifndef DEVLOG_RING_RECORD_H
#define DEVLOG_RING_RECORD_H

#include "ring/entry.h"

#define RECORD_MAX_STRING_BYTES 1024U /* Of a note. A statement's are shorter. */

struct devlog_record {
    const struct entry *entry;
    uint32_t lane;
    uint32_t rank;
};

struct value {
    uint8_t scalar; /* enum devlog_scalar. A short string becomes DEVLOG_SCALAR_STRING. */
    uint8_t components;
    bool cut;
    uint32_t length;
    const char *text; /* Not NUL-terminated. NULL for a null pointer. */
    uint64_t bits[4]; /* Integers are widened by their own sign. Floating types keep their own bits. */
};

struct values {
    uint32_t count;
    struct value of[DEVLOG_MAX_ARGS];
    char text[DEVLOG_MAX_ENTRY_BYTES];
};

/* Not for a loss. */
void record_values(const struct devlog_record *record, struct values *values);
/* One argument alone, which is quicker. A string gives no text, and the number 0. */
struct value record_number(const struct devlog_record *record, uint32_t index);

void record_thread(const struct devlog_record *record, uint32_t thread[3]);

static inline uint64_t record_seq(const struct devlog_record *record) {
    return record->entry->seq + record->rank;
}

/* Steps through an entry's shown lanes: `struct devlog_record record = records_of(entry); while
 * (record_next(&record))`. */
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

bool value_is_floating(const struct value *value);
bool value_is_signed(const struct value *value);

/* One component of any number, as a double. */
double value_double(const struct value *value, unsigned component);

#endif
