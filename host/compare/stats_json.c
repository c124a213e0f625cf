/* Statistics as one JSON object. docs/comparing.md lists its fields. */
#include "base/escape.h"
#include "base/parse.h"
#include "compare/record_place.h"
#include "compare/stats_state.h"
#include "render/digits.h"
#include "render/json.h"

static void add_series(struct buffer *out, const struct stats *stats, const struct series *series) {
    escape_add_json_after(out, "", stats->names.bytes + series->name);
    digits_add_after(out, ":{\"count\":", series->count);
    if (series->finite > 0) {
        buffer_add_text(out, ",\"min\":");
        json_add_value(out, &series->least.value);
        buffer_add_text(out, ",\"max\":");
        json_add_value(out, &series->greatest.value);
    }
    if (series_has_mean(series)) {
        buffer_add_text(out, ",\"mean\":");
        json_add_double(out, series_mean(series));
    }
    digits_add_after(out, ",\"nans\":", series->nans);
    digits_add_after(out, ",\"infinities\":", series->infinities);
    if (series->nans > 0) {
        const struct devlog_record record = series_first_nan(series);
        escape_add_json_after(out, ",\"first_nan\":{\"name\":", stats->names.bytes + series->first_nan_name);
        buffer_add_char(out, ',');
        record_place_add_json(out, &record);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
}

static void add_durations(struct buffer *out, const struct durations *durations) {
    digits_add_after(out, "\"count\":", durations->count);
    buffer_printf(out, ",\"total_ns\":%.0Lf", durations->total_ns);
    digits_add_after(out, ",\"min_ns\":", (uint64_t)durations->least_ns);
    digits_add_after(out, ",\"max_ns\":", (uint64_t)durations->greatest_ns);
    buffer_add_text(out, ",\"mean_ns\":");
    json_add_double(out, durations_mean_ns(durations));
}

static void add_spans(struct buffer *out, const struct span_stats *spans) {
    const char *joint = "";
    buffer_add_text(out, ",\"spans\":{");
    add_durations(out, &spans->all);
    buffer_add_text(out, ",\"by_warp\":[");
    for (unsigned warp = 0; warp < 32; warp++) {
        if (spans->by_warp[warp].count == 0)
            continue;
        buffer_printf(out, "%s{\"warp\":%u,", joint, warp);
        add_durations(out, &spans->by_warp[warp]);
        buffer_add_char(out, '}');
        joint = ",";
    }
    buffer_add_text(out, "]}");
}

static void add_statement(struct buffer *out, const struct stats *stats, const struct statement_stats *statement) {
    buffer_add_char(out, '{');
    logged_statement_add_json(out, statement->logged);
    escape_add_json_after(out, ",\"level\":", level_name(statement->logged->site->level));
    digits_add_after(out, ",\"count\":", statement->records);
    if (statement->spans != NULL)
        add_spans(out, statement->spans);
    buffer_add_text(out, ",\"args\":{");
    for (size_t i = 0; i < statement->series_count; i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        add_series(out, stats, &statement->series[i]);
    }
    buffer_add_text(out, "}}");
}

void stats_add_json(struct buffer *out, const struct stats *stats) {
    digits_add_after(out, "{\"kind\":\"stats\",\"records\":", stats->records);
    coverage_add_json(out, &stats->coverage);
    digits_add_after(out, ",\"lost_elements\":", stats->lost_elements);
    buffer_add_text(out, ",\"cut_elements\":");
    json_add_unsigned(out, stats->cut_elements);
    buffer_add_text(out, ",\"statements\":[");
    for (size_t i = 0; i < stats_statement_count(stats); i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        add_statement(out, stats, stats_statement(stats, i));
    }
    buffer_add_text(out, "]}\n");
}
