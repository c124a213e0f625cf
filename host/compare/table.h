/* A hash table from one 64-bit number to another. Zero it to begin. It belongs to one thread. */
#ifndef DEVLOG_COMPARE_TABLE_H
#define DEVLOG_COMPARE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
    struct table_slot *slots;
    size_t capacity; /* 0, or a power of two. */
    size_t count;
    bool failed; /* Memory ran out, so a key was left out. */
};

/* Returns false, and leaves `value` alone, if the key isn't there. */
bool table_get(const struct table *table, uint64_t key, uint64_t *value);

/* Adds a key, or replaces its value. */
void table_put(struct table *table, uint64_t key, uint64_t value);

void table_free(struct table *table);

/* Mixes a number into a hash, which may start as anything. */
static inline uint64_t hash_number(uint64_t hash, uint64_t number) {
    hash = (hash + UINT64_C(0x632be59bd9b4e019)) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32 ^ number) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 29;
}

#endif
