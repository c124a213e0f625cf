/* Statistics as text: a heading and a table for each statement. */
#include "base/escape.h"
#include "compare/record_place.h"
#include "compare/stats_state.h"
#include "render/message.h"
#include "report/phrases.h"

#include <inttypes.h>
#include <limits.h>

#define MOST_COLUMNS 7U

/* A table is gathered with tabs between its cells, and a newline after each row. Escaped text has neither. */
static void align_table(struct buffer *out, struct buffer *table) {
    unsigned widths[MOST_COLUMNS] = {0};
    struct buffer cell = {0};
    for (int printing = 0; printing < 2 && !table->failed; printing++) {
        size_t column = 0;
        for (const char *at = buffer_text(table); *at != '\0'; at++) {
            const size_t bytes = strcspn(at, "\t\n");
            cell.size = 0;
            buffer_add(&cell, at, bytes);
            const unsigned width = escape_fit(&cell, 0, UINT_MAX);
            widths[column] = width > widths[column] ? width : widths[column];
            const int room = (int)(widths[column] - width);
            if (printing)
                buffer_printf(out, "  %*s%.*s%*s%s", column == 0 ? 0 : room, "", (int)bytes, at, column == 0 ? room : 0,
                              "", at[bytes] == '\n' ? "\n" : "");
            at += bytes;
            column = *at == '\n' ? 0 : column + 1;
        }
    }
    out->failed |= table->failed || cell.failed;
    buffer_free(&cell);
    buffer_free(table);
}

static void add_extreme(struct buffer *table, const struct series *series, const struct extreme *extreme) {
    buffer_add_char(table, '\t');
    const size_t start = table->size;
    if (series->finite > 0)
        message_add_value(table, &extreme->value);
    else
        buffer_add_char(table, '-');
    escape_text_from(table, start);
}

static void add_series(struct buffer *table, const struct stats *stats, const struct series *series) {
    phrase_add_text(table, stats->names.bytes + series->name, SHORT_COLUMNS);
    buffer_printf(table, "\t%" PRIu64, series->count);
    add_extreme(table, series, &series->least);
    add_extreme(table, series, &series->greatest);
    if (series_has_mean(series))
        buffer_printf(table, "\t%g", series_mean(series));
    else
        buffer_add_text(table, "\t-");
    buffer_printf(table, "\t%" PRIu64 "\t%" PRIu64 "\n", series->nans, series->infinities);
}

static void add_time(struct buffer *table, long double ns) {
    buffer_add_char(table, '\t');
    text_add_fine_duration(table, ns < 0x1p62L ? (int64_t)(ns + 0.5L) : INT64_C(1) << 62);
}

static void add_durations(struct buffer *table, const struct durations *durations) {
    buffer_printf(table, "\t%" PRIu64, durations->count);
    add_time(table, durations->total_ns);
    add_time(table, (long double)durations->least_ns);
    add_time(table, durations_mean_ns(durations));
    add_time(table, (long double)durations->greatest_ns);
    buffer_add_char(table, '\n');
}

static void add_spans(struct buffer *out, const struct span_stats *spans) {
    struct buffer table = {0};
    buffer_add_text(&table, "time\tspans\ttotal\tmin\tmean\tmax\nall");
    add_durations(&table, &spans->all);
    for (unsigned warp = 0; warp < 32; warp++) {
        if (spans->by_warp[warp].count == 0)
            continue;
        buffer_printf(&table, "warp %u", warp);
        add_durations(&table, &spans->by_warp[warp]);
    }
    align_table(out, &table);
}

static void add_arguments(struct buffer *out, const struct stats *stats, const struct statement_stats *statement,
                          const struct text_style *style) {
    struct buffer table = {0};
    buffer_add_text(&table, "argument\tvalues\tmin\tmax\tmean\tNaN\tInf\n");
    for (size_t i = 0; i < statement->series_count; i++)
        add_series(&table, stats, &statement->series[i]);
    align_table(out, &table);
    for (size_t i = 0; i < statement->series_count; i++) {
        const struct series *series = &statement->series[i];
        if (series->nans == 0)
            continue;
        const struct devlog_record record = series_first_nan(series);
        buffer_add_text(out, "  The first NaN logged is ");
        phrase_add_text(out, stats->names.bytes + series->first_nan_name, NAME_COLUMNS);
        buffer_add_text(out, " in ");
        record_place_add_text(out, &record, style);
        buffer_add_text(out, ".\n");
    }
}

static void add_statement(struct buffer *out, const struct stats *stats, const struct statement_stats *statement,
                          const struct text_style *style) {
    const struct logged_statement *logged = statement->logged;
    statement_add_text(out, logged->site);
    buffer_add_text(out, ": ");
    phrase_add_count(out, statement->records, "record", "records");
    if (site_is_failure(logged->site)) {
        buffer_add_text(out, logged->failures_inexact ? ", of at least " : ", of ");
        phrase_add_count(out, logged->failures, "failure in all", "failures in all");
    }
    buffer_add_char(out, '\n');
    if (statement->spans != NULL)
        add_spans(out, statement->spans);
    if (statement->series_count > 0)
        add_arguments(out, stats, statement, style);
    buffer_add_char(out, '\n');
}

static void add_elements_note(struct buffer *out, uint64_t count, const char *fate) {
    if (count == 0)
        return;
    buffer_add_text(out, "The figures leave out ");
    phrase_add_count(out, count, "array element that was", "array elements that were");
    buffer_printf(out, " %s.\n", fate);
}

void stats_add_text(struct buffer *out, const struct stats *stats, const struct text_style *style) {
    for (size_t i = 0; i < stats_statement_count(stats); i++)
        add_statement(out, stats, stats_statement(stats, i), style);
    phrase_add_count(out, stats->records, "record from ", "records from ");
    phrase_add_count(out, stats_statement_count(stats), "statement", "statements");
    buffer_add_text(out, stats->coverage.running ? " so far.\n" : ".\n");
    if (coverage_has_gaps(&stats->coverage)) {
        coverage_add_text(out, &stats->coverage, "The log");
        buffer_add_text(out, ", so the figures cover only what is left.\n");
    }
    add_elements_note(out, stats->lost_elements, "lost");
    add_elements_note(out, stats->cut_elements, "cut when logged");
}
