/* Finds where two runs differ.
 *
 * Each run is read once, into a spool. Only then is it known which of their statements, rings and host threads belong
 * together. Each spool is then sorted by launch, block and warp, which keeps a thread's records in the order in which
 * it made them, and walk.c goes through the two side by side. */
#include "compare/diff_state.h"
#include "compare/launch_order.h"
#include "compare/pair_statements.h"

#include <errno.h>
#include <stdlib.h>

static void read_side(void *context, size_t side) {
    struct diff *diff = context;
    struct filter filter = diff->options.filter;
    /* A file's name and lines may differ between builds, so they choose statements after those have been paired. */
    filter.file = NULL;
    filter.line.given = false;
    run_read(&diff->runs[side], &filter);
}

static bool is_in_place(const struct filter *filter, const struct site *site) {
    struct filter place = FILTER_ALL;
    place.file = filter->file;
    place.file_bytes = filter->file_bytes;
    place.line = filter->line;
    return filter_apply(&place, &(struct entry){.site = site, .shown = 1}, NULL);
}

static bool is_sampled(const struct logged_statement *statement) {
    return statement->site->is_sampled || statement->failures > statement->records;
}

/* Adds a statement of one side, with its partner from the other side's list if it has one. */
static void add_statement(struct diff *diff, size_t side, const struct pairing *own, const struct pairing *others) {
    const bool shared = own->partner != NO_PARTNER;
    struct statement_pair pair = {.loose = own->loose};
    pair.of[side] = catalog_at(&diff->runs[side].catalog, own->index);
    if (shared)
        pair.of[1 - side] = catalog_at(&diff->runs[1 - side].catalog, others[own->partner].index);
    pair.chosen = is_in_place(&diff->options.filter, own->site) && (shared || !diff->options.common);
    pair.sampled =
        shared && (is_sampled(pair.of[SIDE_A]) || is_sampled(pair.of[SIDE_B]) || own->site->kind == DEVLOG_SITE_ASSERT);
    buffer_add(&diff->statements, &pair, sizeof pair);
}

static int pairs_order(const void *a, const void *b) {
    return statements_order(statement_site(a), statement_site(b));
}

static void list_statements(struct diff *diff, struct pairing *const lists[SIDES], const size_t counts[SIDES]) {
    for (const struct pairing *a = lists[SIDE_A]; a < lists[SIDE_A] + counts[SIDE_A]; a++)
        add_statement(diff, SIDE_A, a, lists[SIDE_B]);
    for (const struct pairing *b = lists[SIDE_B]; b < lists[SIDE_B] + counts[SIDE_B]; b++)
        if (b->partner == NO_PARTNER)
            add_statement(diff, SIDE_B, b, lists[SIDE_A]);
    if (diff->statements.size > 0)
        qsort(diff->statements.bytes, diff_statement_count(diff), sizeof(struct statement_pair), pairs_order);
    for (uint32_t i = 0; i < diff_statement_count(diff); i++) {
        for (size_t side = 0; side < SIDES; side++) {
            const struct logged_statement *statement = diff_statement(diff, i)->of[side];
            if (statement != NULL)
                diff->runs[side].pair_of_statement[statement - catalog_at(&diff->runs[side].catalog, 0)] = i;
        }
    }
}

static void pair_catalogs(struct diff *diff) {
    struct pairing *lists[SIDES];
    size_t counts[SIDES];
    bool fine = true;
    for (size_t side = 0; side < SIDES; side++) {
        struct run *run = &diff->runs[side];
        counts[side] = catalog_count(&run->catalog);
        lists[side] = calloc(counts[side] + 1, sizeof *lists[side]);
        run->pair_of_statement = calloc(counts[side] + 1, sizeof *run->pair_of_statement);
        fine = fine && lists[side] != NULL && run->pair_of_statement != NULL;
        for (uint32_t i = 0; fine && i < counts[side]; i++)
            lists[side][i] = (struct pairing){.site = catalog_at(&run->catalog, i)->site, .index = i};
    }
    fine = fine && pair_statements(lists, counts);
    if (fine)
        list_statements(diff, lists, counts);
    if (!fine || diff->statements.failed)
        scratch_fail(diff->options.scratch, ENOMEM);
    free(lists[SIDE_A]);
    free(lists[SIDE_B]);
}

static void set_key(const struct diff *diff, const struct stream *stream, struct item *item) {
    const struct entry *entry = &item->entry;
    memset(item->key, 0, sizeof item->key);
    item->key[KEY_LAUNCH] = (uint64_t)stream->pair << KEY_PAIR_SHIFT;
    if (stream_is_host(stream)) {
        table_get(&stream->threads, entry->block[0], &item->key[KEY_BLOCK]);
        return;
    }
    const bool by_grid = diff_stream(diff, stream->pair)->by_grid;
    item->key[KEY_LAUNCH] |= (by_grid ? entry->grid_id : entry->launch) & KEY_LAUNCH_MASK >> 1;
    item->key[KEY_NODE] = by_grid ? 0 : entry->node;
    item->key[KEY_BLOCK] = (uint64_t)entry->block[2] << 48 | (uint64_t)entry->block[1] << 32 | entry->block[0];
    item->key[KEY_WARP] = entry->warp;
}

static void note_sample(struct diff *diff, size_t side, const struct item *item) {
    struct stream *stream = run_stream(&diff->runs[side], item->stream);
    const uint64_t thread = hash_number(hash_number(item->key[KEY_BLOCK], item->key[KEY_WARP]), item->entry.shown);
    uint64_t last_thread = thread, count = 0;
    table_get(&stream->sample_threads, item->statement, &last_thread);
    table_put(&stream->sample_threads, item->statement, thread);
    table_get(&stream->sample_counts, item->statement, &count);
    table_put(&stream->sample_counts, item->statement, count + item->entry.count);
    diff_statement(diff, item->statement)->many_threads[side] |= item->entry.count > 1 || thread != last_thread;
    if (stream->sample_threads.failed || stream->sample_counts.failed)
        scratch_fail(diff->options.scratch, ENOMEM);
}

static void sort_side(void *context, size_t side) {
    struct diff *diff = context;
    struct run *run = &diff->runs[side];
    struct known_launch *launch = NULL;
    uint32_t launch_stream = 0;
    struct buffer body = {0};
    struct spool_reader reader;
    struct item item;
    spool_read_from(&reader, &run->spool, 0, run->spool_end);
    while (spool_next(&reader) && spool_take(&reader, &item, &body)) {
        const struct stream *stream = run_stream(run, item.stream);
        item.statement = run->pair_of_statement[item.statement];
        struct statement_pair *pair = diff_statement(diff, item.statement);
        if (!pair->chosen)
            continue;
        if (launch == NULL || launch->number != item.entry.launch || launch_stream != item.stream)
            launch = launches_find(&stream->launches, item.entry.launch);
        launch_stream = item.stream;
        if (launch != NULL) {
            launch->logged |= statement_is_shared(pair);
            launch->after_gaps |= item.entry.seq >= stream->gaps_end;
        }
        set_key(diff, stream, &item);
        if (pair->sampled)
            note_sample(diff, side, &item);
        sorter_add(run->sorter, &item);
    }
    buffer_free(&body);
    spool_clear(&run->spool);
    sorter_finish(run->sorter);
}

static void sort_runs(struct diff *diff) {
    pool_run(diff->options.pool, SIDES, sort_side, diff);
}

static bool has_every_launch(const struct stream *stream) {
    const size_t count = ITEM_COUNT(struct known_launch, stream->launches);
    return count > 0 && count >= stream->last_launch &&
           ITEMS(struct known_launch, stream->launches)[count - 1].number == count;
}

static void align_launches(struct diff *diff) {
    for (size_t i = 0; i < ITEM_COUNT(struct stream_pair, diff->streams); i++) {
        struct buffer none = {0}, *lists[SIDES];
        bool by_kernel = !diff->options.filter.launch.given;
        for (size_t side = 0; side < SIDES; side++) {
            struct stream *stream = diff_stream(diff, i)->of[side];
            lists[side] = stream != NULL ? &stream->launches : &none;
            by_kernel = by_kernel && stream != NULL && has_every_launch(stream);
        }
        if (!launches_align(lists, by_kernel))
            scratch_fail(diff->options.scratch, ENOMEM);
    }
}

static void read_runs(struct diff *diff) {
    pool_run(diff->options.pool, SIDES, read_side, diff);
}

struct diff *diff_open(struct merge *a, struct merge *b, const struct diff_options *options, struct problem *problem) {
    static void (*const stages[])(struct diff *) = {read_runs, pair_catalogs,  diff_pair_streams, diff_pair_threads,
                                                    sort_runs, align_launches, diff_walk,         diff_count_firings};
    struct scratch *scratch = options->scratch;
    struct diff *diff = calloc(1, sizeof *diff);
    if (diff == NULL) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    diff->options = *options;
    for (size_t side = 0; side < SIDES; side++) {
        diff->runs[side] =
            (struct run){.merge = side == SIDE_A ? a : b, .spool.scratch = scratch, .sorter = sorter_open(scratch)};
        if (diff->runs[side].sorter == NULL)
            scratch_fail(scratch, ENOMEM);
    }
    for (size_t i = 0; i < sizeof stages / sizeof *stages && !scratch_failed(scratch); i++)
        stages[i](diff);
    if (!scratch_failed(scratch))
        return diff;
    if (scratch->error == ENOMEM)
        problem_set(problem, "out of memory");
    else
        problem_set(problem,
                    "can't sort the records in %s: %s; set TMPDIR to a folder with room, or choose fewer records",
                    scratch->folder, strerror(scratch->error));
    diff_close(diff);
    return NULL;
}

void diff_close(struct diff *diff) {
    if (diff == NULL)
        return;
    for (size_t side = 0; side < SIDES; side++) {
        run_free(&diff->runs[side]);
        buffer_free(&diff->in_kernel.bodies[side]);
        buffer_free(&diff->on_host.bodies[side]);
        buffer_free(&diff->doubtful.bodies[side]);
    }
    buffer_free(&diff->streams);
    buffer_free(&diff->statements);
    free(diff);
}
