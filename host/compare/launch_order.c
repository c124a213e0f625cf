/* Works out which launch of one ring is which of another. */
#include "compare/launch_order.h"

#include "base/hash.h"
#include "compare/table.h"

#include <stdlib.h>

static int by_number(const void *a, const void *b) {
    return ORDER(((const struct known_launch *)a)->number, ((const struct known_launch *)b)->number);
}

static int by_order(const void *a, const void *b) {
    return ORDER(((const struct known_launch *)a)->order, ((const struct known_launch *)b)->order);
}

void launches_sort(struct buffer *list) {
    if (list->size > 0)
        qsort(list->bytes, ITEM_COUNT(struct known_launch, *list), sizeof(struct known_launch), by_number);
}

static struct known_launch *search(const struct buffer *list, struct known_launch wanted,
                                   int (*order)(const void *a, const void *b)) {
    const size_t count = ITEM_COUNT(struct known_launch, *list);
    return count > 0 ? bsearch(&wanted, list->bytes, count, sizeof wanted, order) : NULL;
}

struct known_launch *launches_find(const struct buffer *list, uint64_t number) {
    return search(list, (struct known_launch){.number = number}, by_number);
}

const struct known_launch *launches_find_order(const struct buffer *list, uint64_t order) {
    return search(list, (struct known_launch){.order = order}, by_order);
}

/* A name can take a kilobyte, and a kernel's launches share one copy of it, so each copy is hashed once. */
static uint64_t name_hash(struct table *hashes, const char *name) {
    uint64_t hash;
    if (!table_get(hashes, (uintptr_t)name, &hash)) {
        hash = hash_text(0, name, strlen(name));
        table_put(hashes, (uintptr_t)name, hash);
    }
    return hash;
}

bool launches_align(struct buffer *const lists[SIDES], bool by_kernel) {
    struct table hashes = {0}, logging = {0};
    for (size_t side = 0; by_kernel && side < SIDES; side++) {
        const struct known_launch *launches = ITEMS(struct known_launch, *lists[side]);
        for (size_t i = 0; i < ITEM_COUNT(struct known_launch, *lists[side]); i++)
            if (launches[i].logged)
                table_put(&logging, name_hash(&hashes, launches[i].name), 0);
    }
    for (size_t side = 0; side < SIDES; side++) {
        uint64_t counted = 0, ignored;
        for (size_t i = 0; i < ITEM_COUNT(struct known_launch, *lists[side]); i++) {
            struct known_launch *launch = &ITEMS(struct known_launch, *lists[side])[i];
            const struct known_launch *before = launch->previous != 0 && launch->previous < launch->number
                                                    ? launches_find(lists[side], launch->previous)
                                                    : NULL;
            launch->whole = before != NULL && (before->after_gaps || before->whole);
            /* A launch that isn't counted takes the even order between those of its neighbours. */
            if (!by_kernel)
                launch->order = launch_plain_order(launch->number);
            else if (table_get(&logging, name_hash(&hashes, launch->name), &ignored))
                launch->order = launch_plain_order(counted++);
            else
                launch->order = 2 * counted;
        }
    }
    const bool fine = !logging.failed;
    table_free(&hashes);
    table_free(&logging);
    return fine;
}
