/* A diff as one JSON object. docs/comparing.md lists its fields. */
#include "base/escape.h"
#include "compare/diff_state.h"
#include "compare/record_place.h"
#include "render/digits.h"
#include "render/json.h"

#define LISTED_VALUES 100U

static const char *const side_keys[SIDES] = {",\"a\":", ",\"b\":"};

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void add_matches(struct buffer *out, const uint64_t matches[MATCH_KINDS]) {
    static const char *const keys[MATCH_KINDS] = {
        [MATCH_SAME] = "{\"same\":",           [MATCH_DIFFERENT] = ",\"different\":",
        [MATCH_ONLY_IN_A] = ",\"only_in_a\":", [MATCH_ONLY_IN_B] = ",\"only_in_b\":",
        [MATCH_DOUBTFUL] = ",\"doubtful\":",   [MATCH_UNCHECKED] = ",\"unchecked\":",
        [MATCH_SAMPLED] = ",\"sampled\":"};
    buffer_add_text(out, "\"records\":");
    for (size_t i = 0; i < MATCH_KINDS; i++)
        digits_add_after(out, keys[i], matches[i]);
    buffer_add_char(out, '}');
}

struct value_list {
    struct buffer *out;
    const struct site *site;
    const char *joint;
};

static void add_mismatch(const struct mismatch *mismatch, bool largest, void *user) {
    struct value_list *list = user;
    struct buffer *out = list->out;
    buffer_add_text(out, list->joint);
    list->joint = ",";
    escape_add_json_after(out, "{\"argument\":", list->site->arguments[mismatch->argument].name);
    buffer_add_text(out, ",\"path\":\"");
    const size_t start = out->size;
    value_add_path(out, mismatch->path);
    escape_json_from(out, start);
    buffer_add_text(out, "\",\"a\":");
    json_add_value(out, mismatch->a);
    buffer_add_text(out, ",\"b\":");
    json_add_value(out, mismatch->b);
    if (mismatch->error > 0) {
        buffer_add_text(out, ",\"error\":");
        json_add_double(out, mismatch->error);
        buffer_add_text(out, ",\"relative_error\":");
        json_add_double(out, mismatch->relative_error);
    }
    buffer_add_text(out, largest ? ",\"largest\":true}" : "}");
}

static void add_first(struct buffer *out, const struct diff *diff, const struct difference *first) {
    const char *kernel = difference_kernel(diff, first, difference_side(first));
    buffer_printf(out, ",\"first\":{\"certain\":%s", truth(first != &diff->doubtful.difference));
    digits_add_after(out, ",\"occurrence\":", first->at[AT_OCCURRENCE] + 1);
    if (kernel[0] != '\0')
        escape_add_json_after(out, ",\"kernel\":", kernel);
    for (size_t side = 0; side < SIDES; side++) {
        const struct devlog_record record = difference_record(first, side);
        buffer_add_text(out, side_keys[side]);
        if (record.entry->site != NULL)
            json_add_record(out, &record);
        else
            buffer_add_text(out, "null");
    }
    struct value_list list = {out, first->entries[SIDE_A].site, ""};
    buffer_add_text(out, ",\"values\":[");
    const uint64_t count =
        difference_has_both(first) ? difference_visit_values(diff, first, LISTED_VALUES, add_mismatch, &list) : 0;
    digits_add_after(out, "],\"different_values\":", count);
    buffer_add_char(out, '}');
}

static void add_firings(struct buffer *out, const struct statement_pair *pair) {
    digits_add_after(out, ",\"firings\":{\"a\":", pair->firings[SIDE_A]);
    digits_add_after(out, ",\"b\":", pair->firings[SIDE_B]);
    if (pair->counted_in != NULL && pair->counted_in->identity.rank >= 0)
        digits_add_after(out, ",\"rank\":", (uint32_t)pair->counted_in->identity.rank);
    if (pair->counted_in != NULL && pair->counted_in->identity.device >= 0)
        digits_add_after(out, ",\"device\":", (uint32_t)pair->counted_in->identity.device);
    buffer_add_char(out, '}');
}

static void add_statement(struct buffer *out, const struct statement_pair *pair) {
    buffer_printf(out, "{\"differs\":%s,\"guessed\":%s,\"sampled\":%s,", truth(statement_differs(pair)),
                  truth(pair->loose), truth(pair->sampled));
    add_matches(out, pair->matches);
    for (size_t side = 0; side < SIDES; side++) {
        const struct logged_statement *statement = pair->of[side];
        buffer_add_text(out, side_keys[side]);
        buffer_add_text(out, statement != NULL ? "{" : "null");
        if (statement == NULL)
            continue;
        logged_statement_add_json(out, statement);
        buffer_add_char(out, '}');
    }
    if (pair->counts_differ || pair->counts_unsure)
        add_firings(out, pair);
    buffer_add_text(out, pair->nonfinite ? ",\"nonfinite\":true" : "");
    if (pair->largest_error > 0) {
        buffer_add_text(out, ",\"largest_error\":");
        json_add_double(out, pair->largest_error);
    }
    if (pair->first.found) {
        const struct devlog_record record = difference_record(&pair->first, difference_side(&pair->first));
        buffer_add_text(out, ",\"first\":{");
        record_place_add_json(out, &record);
        digits_add_after(out, ",\"occurrence\":", pair->first.at[AT_OCCURRENCE] + 1);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
}

/* Those that differ come first, in the order of their first differences. */
static void add_statements(struct buffer *out, const struct diff *diff) {
    struct buffer list = {0};
    diff_list_statements(diff, &list);
    for (size_t i = 0; i < diff_statement_count(diff); i++) {
        const struct statement_pair *pair = diff_statement(diff, i);
        if (pair->chosen && !statement_differs(pair))
            buffer_add(&list, (const void *)&pair, sizeof(const struct statement_pair *));
    }
    buffer_add_text(out, ",\"statements\":[");
    for (size_t i = 0; i < ITEM_COUNT(void *, list); i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        add_statement(out, ITEMS(const struct statement_pair *, list)[i]);
    }
    buffer_add_char(out, ']');
    out->failed |= list.failed;
    buffer_free(&list);
}

void diff_add_json(struct buffer *out, const struct diff *diff) {
    static const char *const verdicts[] = {[DIFF_AGREE] = "agree", [DIFF_DIFFER] = "differ", [DIFF_UNSURE] = "unsure"};
    const struct difference *first = diff_first(diff);
    buffer_printf(out, "{\"kind\":\"diff\",\"verdict\":\"%s\",", verdicts[diff_verdict(diff)]);
    add_matches(out, diff->matches);
    if (first != NULL)
        add_first(out, diff, first);
    add_statements(out, diff);
    for (size_t side = 0; side < SIDES; side++) {
        digits_add_after(
            out, side == SIDE_A ? ",\"a\":{\"processes\":" : ",\"b\":{\"processes\":", diff->runs[side].merge->count);
        coverage_add_json(out, &diff->runs[side].coverage);
        buffer_add_char(out, '}');
    }
    buffer_printf(out, ",\"launches_in_order\":%s,\"cut\":%s}\n", truth(diff_used_grids(diff)), truth(diff->any_cut));
}
