/* Sums up a run, statement by statement. */
#include "compare/stats_state.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>

/* The argument of one record that is being added. */
struct visit {
    struct stats *stats;
    const struct devlog_record *record;
    uint32_t statement;
    uint32_t argument;
};

/* A step from an argument towards one of its values. Unlike an index into an array, a field begins a series. */
struct step {
    struct value_path path;
    const struct step *outer;
    bool is_field;
};

static void add_series_path(struct buffer *names, const struct step *step) {
    if (step == NULL)
        return;
    add_series_path(names, step->outer);
    if (step->is_field)
        value_add_path(names, &(struct value_path){NULL, step->path.index, step->path.name});
}

/* Stores a value's name, with or without its indices, and returns where it is. */
static size_t add_name(const struct visit *visit, const struct step *step, bool with_indices) {
    struct buffer *names = &visit->stats->names;
    const size_t start = names->size;
    buffer_add_text(names, visit->record->entry->site->arguments[visit->argument].name);
    if (with_indices && step != NULL)
        value_add_path(names, &step->path);
    else
        add_series_path(names, step);
    buffer_add_char(names, '\0');
    return start;
}

/* Returns NULL if memory ran out. */
static struct series *find_series(const struct visit *visit, uint64_t key, const struct step *step) {
    struct stats *stats = visit->stats;
    uint64_t index = ITEM_COUNT(struct series, stats->series);
    if (!table_get(&stats->series_by_key, key, &index)) {
        const struct series series = {
            .statement = visit->statement, .argument = visit->argument, .name = add_name(visit, step, false)};
        buffer_add(&stats->series, &series, sizeof series);
        table_put(&stats->series_by_key, key, index);
    }
    return stats->series.failed ? NULL : &ITEMS(struct series, stats->series)[index];
}

/* Integers that round to the same double are told apart exactly. */
static int extreme_order(double number, const struct value *value, const struct extreme *extreme) {
    if (number != extreme->number || fabs(number) < 0x1p53 || value_is_floating(value) ||
        value_is_floating(&extreme->value))
        return ORDER(number, extreme->number);
    return integers_order(value, &extreme->value);
}

static void add_leaf(const struct visit *visit, struct series *series, const struct value *leaf,
                     const struct step *step) {
    series->count++;
    if (leaf->scalar == DEVLOG_SCALAR_STRING)
        return;
    const double number = value_double(leaf, 0);
    if (isfinite(number)) {
        if (series->finite == 0 || extreme_order(number, leaf, &series->least) < 0)
            series->least = (struct extreme){number, *leaf};
        if (series->finite == 0 || extreme_order(number, leaf, &series->greatest) > 0)
            series->greatest = (struct extreme){number, *leaf};
        series->finite++;
        series->sum += number;
        series->has_pointers |= leaf->scalar == DEVLOG_SCALAR_POINTER;
    } else if (!isnan(number)) {
        series->infinities++;
    } else if (series->nans++ == 0) {
        series->first_nan = *visit->record->entry;
        series->first_nan.body = NULL;
        series->first_nan_lane = visit->record->lane;
        series->first_nan_name = add_name(visit, step, true);
    }
}

static uint64_t field_key(uint64_t key, const struct value_path *path) {
    return path->name != NULL ? hash_text(key, path->name, strlen(path->name)) : hash_number(key, path->index);
}

static void add_value(const struct visit *visit, uint64_t key, const struct value *value, const struct step *outer) {
    const struct value_path *outer_path = outer != NULL ? &outer->path : NULL;
    if (value_is_composite(value)) {
        for (struct value_part part = {0}; value_next_part(value, &part);) {
            const bool is_field = part.field != NULL, named = is_field && part.field->field_name[0] != '\0';
            const struct step step = {
                {outer_path, part.done - 1, named ? part.field->field_name : NULL}, outer, is_field};
            add_value(visit, is_field ? field_key(key, &step.path) : key, &part.value, &step);
        }
    } else if (value->components > 1) {
        for (unsigned i = 0; i < value->components; i++) {
            const struct value component = value_component(value, i);
            const struct step step = {{outer_path, i, component_name(i)}, outer, true};
            add_value(visit, field_key(key, &step.path), &component, &step);
        }
    } else {
        struct series *series = find_series(visit, key, outer);
        if (series != NULL)
            add_leaf(visit, series, value, outer);
    }
}

static void add_duration(struct durations *durations, int64_t ns) {
    durations->least_ns = durations->count == 0 || ns < durations->least_ns ? ns : durations->least_ns;
    durations->greatest_ns = ns > durations->greatest_ns ? ns : durations->greatest_ns;
    durations->total_ns += (long double)ns;
    durations->count++;
}

static void add_span(struct stats *stats, struct statement_stats *statement, const struct devlog_record *record) {
    struct span_time span;
    if (!record_span(record, &span))
        return;
    if (statement->spans == NULL && (statement->spans = calloc(1, sizeof *statement->spans)) == NULL) {
        stats->failed = true;
        return;
    }
    add_duration(&statement->spans->all, span.duration_ns);
    if (record->entry->ring->identity.device >= 0)
        add_duration(&statement->spans->by_warp[record->entry->warp % 32], span.duration_ns);
}

static void add_record(struct stats *stats, uint32_t statement, const struct devlog_record *record) {
    struct values values;
    record_values(record, &values);
    add_span(stats, stats_statement(stats, statement), record);
    for (uint32_t i = 0; i < values.count; i++) {
        if (value_is_composite(&values.of[i]) && !is_null_sequence(&values.of[i])) {
            const struct value_extent extent = value_extent(&values.of[i]);
            stats->lost_elements += extent.sent - extent.present;
            if (__builtin_add_overflow(stats->cut_elements, extent.elements - extent.sent, &stats->cut_elements))
                stats->cut_elements = UINT64_MAX;
        }
        add_value(&(struct visit){stats, record, statement, i}, hash_number(statement, i), &values.of[i], NULL);
    }
}

static bool add_entry(struct stats *stats, const struct entry *entry) {
    uint32_t index;
    if (!catalog_add(&stats->catalog, entry, &index))
        return false;
    if (index == stats_statement_count(stats))
        buffer_add(&stats->statements, &(struct statement_stats){0}, sizeof(struct statement_stats));
    if (stats->statements.failed)
        return false;
    const uint64_t records = (uint64_t)__builtin_popcount(entry->shown);
    stats->records += records;
    stats_statement(stats, index)->records += records;
    if (entry->site->kind != DEVLOG_SITE_PROGRESS && entry->site->kind != DEVLOG_SITE_NOTE)
        for (struct devlog_record record = records_of(entry); record_next(&record);)
            add_record(stats, index, &record);
    return true;
}

/* A name that was stored earlier belongs to a field that comes earlier. */
static int series_order(const void *one, const void *other) {
    const struct series *a = one, *b = other;
    return a->statement != b->statement ? ORDER(a->statement, b->statement)
           : a->argument != b->argument ? ORDER(a->argument, b->argument)
                                        : ORDER(a->name, b->name);
}

static int by_line(const void *a, const void *b) {
    return statements_order(((const struct statement_stats *)a)->logged->site,
                            ((const struct statement_stats *)b)->logged->site);
}

static void put_in_order(struct stats *stats) {
    struct series *series = ITEMS(struct series, stats->series);
    const size_t count = ITEM_COUNT(struct series, stats->series);
    if (count > 0)
        qsort(series, count, sizeof *series, series_order);
    for (size_t i = count; i-- > 0;) {
        stats_statement(stats, series[i].statement)->series = &series[i];
        stats_statement(stats, series[i].statement)->series_count++;
    }
    for (size_t i = 0; i < stats_statement_count(stats); i++)
        stats_statement(stats, i)->logged = catalog_at(&stats->catalog, i);
    if (stats->statements.size > 0)
        qsort(stats->statements.bytes, stats_statement_count(stats), sizeof(struct statement_stats), by_line);
}

struct stats *stats_open(struct merge *merge, const struct filter *filter) {
    struct stats *stats = calloc(1, sizeof *stats);
    if (stats == NULL)
        return NULL;
    struct buffer message = {0};
    for (const struct entry *next; !stats->failed && (next = merge_next(merge)) != NULL;) {
        struct entry entry = *next;
        if (!filter_apply(filter, &entry, &message))
            continue;
        if (entry.site == NULL)
            coverage_add_loss(&stats->coverage, &entry);
        else if (!add_entry(stats, &entry))
            stats->failed = true;
    }
    coverage_finish(&stats->coverage, merge);
    catalog_count_failures(&stats->catalog, merge);
    stats->failed |= message.failed || stats->catalog.failed || stats->series.failed || stats->series_by_key.failed ||
                     stats->names.failed;
    buffer_free(&message);
    if (stats->failed) {
        stats_close(stats);
        return NULL;
    }
    put_in_order(stats);
    return stats;
}

void stats_close(struct stats *stats) {
    if (stats == NULL)
        return;
    for (size_t i = 0; i < stats_statement_count(stats); i++)
        free(stats_statement(stats, i)->spans);
    catalog_free(&stats->catalog);
    buffer_free(&stats->statements);
    buffer_free(&stats->series);
    table_free(&stats->series_by_key);
    buffer_free(&stats->names);
    free(stats);
}

uint64_t stats_records(const struct stats *stats) {
    return stats->records;
}
