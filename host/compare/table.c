/* A hash table with open addressing, which is never more than half full. */
#include "compare/table.h"

#include <stdlib.h>

struct table_slot {
    uint64_t key;
    uint64_t value;
    bool used;
};

static struct table_slot *find_slot(const struct table *table, uint64_t key) {
    size_t at = (size_t)hash_number(0, key) & (table->capacity - 1);
    while (table->slots[at].used && table->slots[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

bool table_get(const struct table *table, uint64_t key, uint64_t *value) {
    const struct table_slot *slot = table->capacity > 0 ? find_slot(table, key) : NULL;
    if (slot == NULL || !slot->used)
        return false;
    *value = slot->value;
    return true;
}

static bool grow(struct table *table) {
    struct table larger = *table;
    larger.capacity = table->capacity > 0 ? table->capacity * 2 : 16;
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (larger.slots == NULL)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].used)
            *find_slot(&larger, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = larger;
    return true;
}

void table_put(struct table *table, uint64_t key, uint64_t value) {
    if (table->count >= table->capacity / 2 && !grow(table)) {
        table->failed = true;
        return;
    }
    struct table_slot *slot = find_slot(table, key);
    table->count += !slot->used;
    *slot = (struct table_slot){key, value, true};
}

void table_free(struct table *table) {
    free(table->slots);
    *table = (struct table){0};
}
