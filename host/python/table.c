/* Gathers a dataset's records into columns, for to_pandas. */
#include "python/table.h"

#include "base/pool.h"
#include "render/json.h"
#include "render/message.h"
#include "ring/batch.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FORMAT_PARTS (POOL_MAX_THREADS - 1U)
#define LARGE_COLUMN_BYTES (4U << 20)

struct group_key {
    const struct ring *ring;
    const struct site *site;
    uint32_t index;
};

/* One thread adds a batch's rows while the others format its messages. Each of those has a part, on cache lines of its
 * own. */
struct part {
    _Alignas(128) struct buffer text;
    struct buffer ends; /* An int64_t for each message: where it ends in `text`. */
};

struct builder {
    struct table *table;
    struct buffer keys; /* A struct group_key for each group, sorted. */
    struct pool *pool;
    struct batch *batch; /* The entries that are still to be added. */
    bool with_messages;
    bool failed;
    struct part parts[FORMAT_PARTS];
};

static int compare_keys(const struct group_key *a, const struct group_key *b) {
    return a->ring != b->ring ? ORDER((uintptr_t)a->ring, (uintptr_t)b->ring)
                              : ORDER((uintptr_t)a->site, (uintptr_t)b->site);
}

/* The type in which record_number gives an argument. */
static uint8_t scalar_of(const struct site_argument *argument) {
    const bool fp8 = argument->scalar == DEVLOG_SCALAR_E4M3 || argument->scalar == DEVLOG_SCALAR_E5M2;
    return fp8 ? DEVLOG_SCALAR_F32 : argument->scalar;
}

static bool is_one_number(const struct site_argument *argument) {
    const struct value value = {.scalar = scalar_of(argument)};
    const bool is_integer = value.scalar == DEVLOG_SCALAR_I32 || value.scalar == DEVLOG_SCALAR_U32 ||
                            value.scalar == DEVLOG_SCALAR_I64 || value.scalar == DEVLOG_SCALAR_U64 ||
                            value.scalar == DEVLOG_SCALAR_BOOL || value.scalar == DEVLOG_SCALAR_POINTER;
    return argument->components == 1 && (is_integer || value_is_floating(&value));
}

static struct table_group describe(const struct entry *entry) {
    struct table_group group = {0};
    struct devlog_record record = records_of(entry);
    record_next_or_loss(&record);
    json_add_record_as(&group.first, &record, JSON_EXACT);
    const struct site *site = entry->site;
    for (uint32_t i = 0; site != NULL && site->kind != DEVLOG_SITE_NOTE && i < site->argument_count; ++i)
        buffer_add(&group.scalars, &(uint8_t){is_one_number(&site->arguments[i]) ? scalar_of(&site->arguments[i]) : 0},
                   1);
    return group;
}

/* Finds the entry's group, or makes it. Returns NULL if memory ran out. */
static const struct group_key *key_of(struct builder *builder, const struct entry *entry) {
    struct buffer *keys = &builder->keys;
    const size_t count = ITEM_COUNT(struct group_key, *keys);
    const struct group_key wanted = {entry->ring, entry->site, (uint32_t)count};
    size_t at = 0;
    for (size_t end = count; at < end;) {
        const size_t middle = (at + end) / 2;
        const int order = compare_keys(&ITEMS(struct group_key, *keys)[middle], &wanted);
        if (order == 0)
            return &ITEMS(struct group_key, *keys)[middle];
        at = order < 0 ? middle + 1 : at;
        end = order < 0 ? end : middle;
    }
    if (buffer_reserve(keys, sizeof wanted) == NULL ||
        buffer_reserve(&builder->table->groups, sizeof(struct table_group)) == NULL)
        return NULL;
    struct group_key *key = &ITEMS(struct group_key, *keys)[at];
    memmove(key + 1, key, (count - at) * sizeof *key);
    *key = wanted;
    keys->size += sizeof *key;
    const struct table_group group = describe(entry);
    buffer_add(&builder->table->groups, &group, sizeof group);
    return key;
}

static void add_row(struct table *table, uint32_t group_index, const struct devlog_record *record) {
    const struct entry *entry = record->entry;
    struct table_group *group = &ITEMS(struct table_group, table->groups)[group_index];
    buffer_add(&table->group_of_row, &group_index, sizeof group_index);
    buffer_add(&table->times, &entry->time_ns, sizeof entry->time_ns);
    buffer_add(&table->seqs, &(uint64_t){record_seq(record)}, sizeof(uint64_t));
    if (entry->site != NULL && entry->ring->identity.device >= 0) {
        uint32_t place[6] = {entry->block[0], entry->block[1], entry->block[2]};
        record_thread(record, place + 3);
        buffer_add(&table->places, place, sizeof place);
    }
    struct span_time span;
    if (record_span(record, &span))
        buffer_add(&group->spans, (int64_t[]){span.duration_ns, span.sm, entry->warp}, 3 * sizeof(int64_t));
    for (uint32_t i = 0; i < group->scalars.size; ++i) {
        if (group->scalars.bytes[i] == 0)
            continue;
        const struct value value = record_number(record, i);
        if (value_is_floating(&value))
            buffer_add(&group->numbers, &(double){value_double(&value, 0)}, sizeof(double));
        else
            buffer_add(&group->numbers, value.bits, sizeof *value.bits);
    }
}

static struct table_run run_of(const struct entry *entry) {
    if (entry->site == NULL)
        return (struct table_run){.lost = entry->count};
    if (entry->ring->identity.device < 0)
        return (struct table_run){.tid = entry->block[0]};
    return (struct table_run){0, 0, entry->grid_id, entry->launch, entry->graph, entry->node, entry->replay, 0};
}

/* Adds a run, or lengthens the last one if it has the same fields. */
static void add_run(struct buffer *runs, const struct table_run *run) {
    struct table_run *last = runs->size != 0 ? &ITEMS(struct table_run, *runs)[runs->size / sizeof *run - 1] : NULL;
    const size_t fields = offsetof(struct table_run, lost);
    if (last != NULL && memcmp((const char *)last + fields, (const char *)run + fields, sizeof *run - fields) == 0)
        last->rows += run->rows;
    else
        buffer_add(runs, run, sizeof *run);
}

static bool add_entry(struct builder *builder, const struct entry *entry) {
    struct table *table = builder->table;
    const struct group_key *key = key_of(builder, entry);
    if (key == NULL)
        return false;
    struct table_run run = run_of(entry);
    for (struct devlog_record record = records_of(entry); record_next_or_loss(&record); ++run.rows)
        add_row(table, key->index, &record);
    add_run(&table->runs, &run);
    struct table_group *group = &ITEMS(struct table_group, table->groups)[key->index];
    group->rows += run.rows;
    if (group->scalars.size != 0 && memchr(group->scalars.bytes, 0, group->scalars.size) != NULL)
        json_add_entry(&group->lines, entry, JSON_EXACT);
    return !(table->runs.failed || table->group_of_row.failed || table->times.failed || table->seqs.failed ||
             table->places.failed || group->first.failed || group->scalars.failed || group->numbers.failed ||
             group->lines.failed || group->spans.failed);
}

static void add_message(struct part *part, const struct devlog_record *record) {
    message_add_bare(&part->text, record);
    buffer_add(&part->ends, &(int64_t){(int64_t)part->text.size}, sizeof(int64_t));
}

static void format_part(struct builder *builder, size_t index) {
    const struct batch *batch = builder->batch;
    struct part *part = &builder->parts[index];
    part->text.size = part->ends.size = 0;
    for (size_t i = batch->count * index / FORMAT_PARTS; i < batch->count * (index + 1) / FORMAT_PARTS; ++i) {
        for (struct devlog_record record = records_of(&batch->entries[i]); record_next_or_loss(&record);)
            add_message(part, &record);
    }
}

static void do_task(void *user, size_t task) {
    struct builder *builder = user;
    if (task > 0)
        format_part(builder, task - 1);
    for (size_t i = 0; task == 0 && !builder->failed && i < builder->batch->count; ++i)
        builder->failed = !add_entry(builder, &builder->batch->entries[i]);
}

/* Touching new memory a small page at a time would take as long as all the rest. The advice lasts as a column grows. */
static void prefer_huge_pages(const struct buffer *column) {
    if (column->capacity < LARGE_COLUMN_BYTES)
        return;
    const uintptr_t in_page = (uintptr_t)column->bytes % (uintptr_t)sysconf(_SC_PAGESIZE);
    madvise(column->bytes - in_page, in_page + column->capacity, MADV_HUGEPAGE);
}

/* Adds the batch, and empties it. Returns false if memory ran out. */
static bool add_batch(struct builder *builder) {
    struct table *table = builder->table;
    pool_run(builder->pool, builder->with_messages ? 1 + FORMAT_PARTS : 1, do_task, builder);
    batch_clear(builder->batch);
    for (struct part *part = builder->parts; part < builder->parts + FORMAT_PARTS; ++part) {
        for (size_t i = 0; i < ITEM_COUNT(int64_t, part->ends); ++i)
            ITEMS(int64_t, part->ends)[i] += (int64_t)table->messages.size;
        buffer_add(&table->messages, part->text.bytes, part->text.size);
        buffer_add(&table->message_ends, part->ends.bytes, part->ends.size);
        builder->failed |= part->text.failed || part->ends.failed;
    }
    const struct buffer *columns[] = {&table->group_of_row, &table->times,    &table->seqs,
                                      &table->places,       &table->messages, &table->message_ends};
    for (size_t i = 0; i < sizeof columns / sizeof *columns; ++i)
        prefer_huge_pages(columns[i]);
    for (size_t i = 0; i < ITEM_COUNT(struct table_group, table->groups); ++i)
        prefer_huge_pages(&ITEMS(struct table_group, table->groups)[i].numbers);
    return !(builder->failed || table->messages.failed || table->message_ends.failed);
}

bool table_read(struct table *table, struct dataset *dataset, bool with_messages) {
    struct builder builder = {.table = table,
                              .pool = pool_create(),
                              .batch = calloc(1, sizeof(struct batch)),
                              .with_messages = with_messages};
    buffer_add(&table->message_ends, &(int64_t){0}, sizeof(int64_t));
    bool fine = builder.batch != NULL;
    for (const struct entry *entry; fine && (entry = merge_next(&dataset->merge)) != NULL;) {
        batch_add(builder.batch, entry);
        fine = !batch_full(builder.batch) || add_batch(&builder);
    }
    fine = fine && add_batch(&builder);
    for (size_t i = 0; i < FORMAT_PARTS; ++i) {
        buffer_free(&builder.parts[i].text);
        buffer_free(&builder.parts[i].ends);
    }
    buffer_free(&builder.keys);
    pool_destroy(builder.pool);
    free(builder.batch);
    return fine;
}

void table_free(struct table *table) {
    for (size_t i = 0; i < ITEM_COUNT(struct table_group, table->groups); ++i) {
        struct table_group *group = &ITEMS(struct table_group, table->groups)[i];
        buffer_free(&group->first);
        buffer_free(&group->scalars);
        buffer_free(&group->numbers);
        buffer_free(&group->lines);
        buffer_free(&group->spans);
    }
    buffer_free(&table->runs);
    buffer_free(&table->group_of_row);
    buffer_free(&table->times);
    buffer_free(&table->seqs);
    buffer_free(&table->groups);
    buffer_free(&table->places);
    buffer_free(&table->messages);
    buffer_free(&table->message_ends);
}
