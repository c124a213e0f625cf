/* An external merge sort. Items are sorted in memory a batch at a time, each batch goes to a spool, and the batches are
 * then merged through a heap. If one batch holds them all, no spool is used. */
#include "compare/sorter.h"

#include <errno.h>
#include <stdlib.h>

#define FEW_ITEMS 32U

struct sort_key {
    uint64_t key[ITEM_KEY_WORDS];
    size_t offset; /* Where the item is in `items`. */
};

/* A sorted batch, as two marks of the spool. */
struct sorted_batch {
    uint64_t start;
    uint64_t end;
};

struct sorter {
    struct scratch *scratch;
    struct buffer items; /* The batch in memory. Each item is followed by its body. */
    struct buffer keys;  /* A struct sort_key for each of those. */
    struct buffer spare; /* As much room again, for sorting the keys. */
    size_t given;        /* How many of the keys sorter_next has passed. */

    struct spool spool;
    struct buffer batches;        /* A struct sorted_batch for each, oldest first. */
    struct spool_reader *readers; /* One for each batch that is being merged, oldest first. */
    struct spool_reader **heap;   /* The readers that have an item. The first has the least. */
    size_t heap_count;
    struct item merged; /* What merge_one last gave. */
    struct buffer merged_body;
};

struct sorter *sorter_open(struct scratch *scratch) {
    struct sorter *sorter = calloc(1, sizeof *sorter);
    if (sorter != NULL)
        sorter->scratch = sorter->spool.scratch = scratch;
    return sorter;
}

static void end_merge(struct sorter *sorter) {
    free(sorter->readers);
    free((void *)sorter->heap);
    sorter->readers = NULL;
    sorter->heap = NULL;
    sorter->heap_count = 0;
}

static void free_batch(struct sorter *sorter) {
    buffer_free(&sorter->items);
    buffer_free(&sorter->keys);
    buffer_free(&sorter->spare);
}

void sorter_close(struct sorter *sorter) {
    if (sorter == NULL)
        return;
    end_merge(sorter);
    free_batch(sorter);
    spool_clear(&sorter->spool);
    buffer_free(&sorter->batches);
    buffer_free(&sorter->merged_body);
    free(sorter);
}

static void sort_by_insertion(struct sort_key *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct sort_key moving = keys[i];
        size_t at = i;
        for (; at > 0 && keys_order(moving.key, keys[at - 1].key) < 0; at--)
            keys[at] = keys[at - 1];
        keys[at] = moving;
    }
}

/* One stable pass of a radix sort, by the byte of a word that starts at bit `shift`. */
static void sort_by_byte(struct sorter *sorter, size_t word, unsigned shift) {
    const struct sort_key *from = ITEMS(struct sort_key, sorter->keys);
    const size_t count = ITEM_COUNT(struct sort_key, sorter->keys);
    uint32_t places[257] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].key[word] >> shift & 255) + 1]++;
    for (size_t byte = 1; byte < 256; byte++)
        places[byte] += places[byte - 1];
    struct buffer sorted = sorter->spare;
    for (size_t i = 0; i < count; i++)
        ITEMS(struct sort_key, sorted)[places[from[i].key[word] >> shift & 255]++] = from[i];
    sorted.size = sorter->keys.size;
    sorter->spare = sorter->keys;
    sorter->spare.size = 0;
    sorter->keys = sorted;
}

/* Most bytes of the keys are the same throughout a batch, and need no pass. */
static void sort_batch(struct sorter *sorter) {
    struct sort_key *keys = ITEMS(struct sort_key, sorter->keys);
    const size_t count = ITEM_COUNT(struct sort_key, sorter->keys);
    if (sorter->keys.failed || buffer_reserve(&sorter->spare, sorter->keys.size) == NULL) {
        scratch_fail(sorter->scratch, ENOMEM);
        return;
    }
    if (count <= FEW_ITEMS) {
        sort_by_insertion(keys, count);
        return;
    }
    uint64_t varying[ITEM_KEY_WORDS] = {0};
    for (size_t i = 1; i < count; i++)
        for (size_t word = 0; word < ITEM_KEY_WORDS; word++)
            varying[word] |= keys[i].key[word] ^ keys[0].key[word];
    for (size_t word = ITEM_KEY_WORDS; word-- > 0;)
        for (unsigned shift = 0; shift < 64; shift += 8)
            if ((varying[word] >> shift & 255) != 0)
                sort_by_byte(sorter, word, shift);
}

static struct item *next_in_memory(struct sorter *sorter) {
    const struct sort_key *keys = ITEMS(struct sort_key, sorter->keys);
    const size_t count = ITEM_COUNT(struct sort_key, sorter->keys), ahead = sorter->given + 8;
    if (sorter->given == count || scratch_failed(sorter->scratch)) {
        sorter->given = sorter->keys.size = sorter->items.size = 0;
        return NULL;
    }
    for (size_t at = 0; ahead < count && at <= sizeof(struct item); at += 64)
        __builtin_prefetch(sorter->items.bytes + keys[ahead].offset + at);
    struct item *item = (void *)(sorter->items.bytes + keys[sorter->given++].offset);
    item->entry.body = (const uint8_t *)(item + 1);
    return item;
}

static void spill(struct sorter *sorter) {
    struct sorted_batch batch = {.start = spool_mark(&sorter->spool)};
    sort_batch(sorter);
    for (const struct item *item; (item = next_in_memory(sorter)) != NULL;)
        spool_add(&sorter->spool, item);
    batch.end = spool_mark(&sorter->spool);
    buffer_add(&sorter->batches, &batch, sizeof batch);
    if (sorter->batches.failed)
        scratch_fail(sorter->scratch, ENOMEM);
}

void sorter_add(struct sorter *sorter, const struct item *item) {
    const size_t size = sizeof *item + (item->entry.body_bytes + (size_t)15) / 16 * 16;
    char *to = buffer_reserve(&sorter->items, size);
    if (to == NULL) {
        scratch_fail(sorter->scratch, ENOMEM);
        return;
    }
    struct sort_key key = {.offset = sorter->items.size};
    memcpy(key.key, item->key, sizeof key.key);
    buffer_add(&sorter->keys, &key, sizeof key);
    memcpy(to, item, sizeof *item);
    if (item->entry.body_bytes > 0)
        memcpy(to + sizeof *item, item->entry.body, item->entry.body_bytes);
    sorter->items.size += size;
    if (sorter->items.size >= sorter->scratch->memory_bytes)
        spill(sorter);
}

static bool goes_first(const struct spool_reader *a, const struct spool_reader *b) {
    const int order = keys_order(a->last.item.key, b->last.item.key);
    return order < 0 || (order == 0 && a < b);
}

static void sift_down(struct sorter *sorter, size_t at) {
    struct spool_reader **heap = sorter->heap, *moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < sorter->heap_count; at = child) {
        child += child + 1 < sorter->heap_count && goes_first(heap[child + 1], heap[child]);
        if (!goes_first(heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void begin_merge(struct sorter *sorter, const struct spool *spool, const struct sorted_batch *batches,
                        size_t count) {
    sorter->readers = reallocarray(NULL, count, sizeof *sorter->readers);
    sorter->heap = (struct spool_reader **)reallocarray(NULL, count, sizeof(struct spool_reader *));
    if (sorter->readers == NULL || sorter->heap == NULL) {
        scratch_fail(sorter->scratch, ENOMEM);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        spool_read_from(&sorter->readers[i], spool, batches[i].start, batches[i].end);
        if (spool_next(&sorter->readers[i]))
            sorter->heap[sorter->heap_count++] = &sorter->readers[i];
    }
    for (size_t i = sorter->heap_count / 2; i-- > 0;)
        sift_down(sorter, i);
}

static struct item *merge_one(struct sorter *sorter) {
    if (sorter->heap_count == 0 || !spool_take(sorter->heap[0], &sorter->merged, &sorter->merged_body)) {
        end_merge(sorter);
        return NULL;
    }
    if (!spool_next(sorter->heap[0]))
        sorter->heap[0] = sorter->heap[--sorter->heap_count];
    sift_down(sorter, 0);
    return &sorter->merged;
}

/* Replaces every `width` batches with one, in a new spool. */
static void merge_level(struct sorter *sorter, size_t width) {
    struct spool old = sorter->spool;
    struct sorted_batch *batches = ITEMS(struct sorted_batch, sorter->batches);
    const size_t count = ITEM_COUNT(struct sorted_batch, sorter->batches);
    sorter->spool = (struct spool){.scratch = sorter->scratch};
    sorter->batches.size = 0;
    for (size_t first = 0; first < count; first += width) {
        const uint64_t start = spool_mark(&sorter->spool);
        begin_merge(sorter, &old, batches + first, count - first < width ? count - first : width);
        for (const struct item *item; (item = merge_one(sorter)) != NULL;)
            spool_add(&sorter->spool, item);
        batches[ITEM_COUNT(struct sorted_batch, sorter->batches)] =
            (struct sorted_batch){start, spool_mark(&sorter->spool)};
        sorter->batches.size += sizeof *batches;
    }
    spool_clear(&old);
}

void sorter_finish(struct sorter *sorter) {
    if (sorter->batches.size == 0) {
        sort_batch(sorter);
        return;
    }
    spill(sorter);
    free_batch(sorter);
    /* The readers' windows take the place of the batch and its keys in memory. */
    const size_t width = 2 + sorter->scratch->memory_bytes * 3 / 2 / sizeof(struct spool_reader);
    while (ITEM_COUNT(struct sorted_batch, sorter->batches) > width)
        merge_level(sorter, width);
    begin_merge(sorter, &sorter->spool, ITEMS(struct sorted_batch, sorter->batches),
                ITEM_COUNT(struct sorted_batch, sorter->batches));
}

struct item *sorter_next(struct sorter *sorter) {
    if (sorter->batches.size == 0)
        return next_in_memory(sorter);
    struct item *item = merge_one(sorter);
    if (item == NULL) {
        sorter->batches.size = 0;
        spool_clear(&sorter->spool);
    }
    return item;
}
