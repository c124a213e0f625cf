/* A diff as text: the verdict, the first difference, each statement that differs, and what limits the answer. */
#include "base/escape.h"
#include "compare/diff_state.h"
#include "compare/record_place.h"
#include "render/message.h"
#include "report/kernel_name.h"
#include "report/phrases.h"

#include <inttypes.h>

#define LISTED_VALUES 5U
#define LISTED_STATEMENTS 10U
#define RECORD_COLUMNS 320U

static const char *const side_names[SIDES] = {"A", "B"};

struct value_lines {
    struct buffer *out;
    const struct site *site;
    uint64_t listed;
};

/* Adds a value, or for an array, which differs from the other in shape, only that shape. */
static void add_value(struct buffer *out, const struct value *value) {
    if (value_is_matrix(value)) {
        buffer_printf(out, "%" PRIu64 " x %" PRIu32 " elements", value->of.count, value->length);
    } else if (value_is_composite(value) && !value_is_struct(value)) {
        phrase_add_count(out, value->of.count, "element", "elements");
    } else {
        const char *quote = value->scalar == DEVLOG_SCALAR_STRING && value->text != NULL ? "\"" : "";
        const size_t start = out->size;
        buffer_add_text(out, quote);
        message_add_value(out, value);
        buffer_add_text(out, quote);
        escape_text_from(out, start);
        phrase_cut(out, start, RECORD_COLUMNS);
    }
    buffer_add_text(out, is_null_sequence(value) ? " at a null pointer" : "");
}

static void add_mismatch(const struct mismatch *mismatch, bool largest, void *user) {
    struct value_lines *lines = user;
    struct buffer *out = lines->out;
    buffer_add_text(out, lines->listed++ == LISTED_VALUES ? "  ...\n  " : "  ");
    const size_t start = out->size;
    buffer_add_text(out, lines->site->arguments[mismatch->argument].name);
    value_add_path(out, mismatch->path);
    escape_text_from(out, start);
    buffer_add_text(out, " is ");
    add_value(out, mismatch->a);
    buffer_add_text(out, " in A and ");
    add_value(out, mismatch->b);
    buffer_add_text(out, " in B");
    if (mismatch->error > 0)
        buffer_printf(out, ": off by %g", mismatch->error);
    if (mismatch->error > 0 && (value_is_floating(mismatch->a) || value_is_floating(mismatch->b)))
        buffer_printf(out, ", relative %.3g", mismatch->relative_error);
    buffer_add_text(out, largest && lines->listed > LISTED_VALUES ? ", the most of any\n" : "\n");
}

static void add_record(struct buffer *out, const struct difference *difference, size_t side,
                       const struct text_style *style) {
    buffer_printf(out, "%s: ", side_names[side]);
    const size_t start = out->size;
    if (difference->entries[side].site == NULL) {
        buffer_add_text(out, "no such record");
    } else {
        struct text_style brief = *style;
        brief.brief = true;
        text_add_entry(out, &difference->entries[side], &brief);
        out->size -= out->size > start; /* The line's end would be cut off with the rest. */
        phrase_cut(out, start, RECORD_COLUMNS);
    }
    buffer_add_char(out, '\n');
}

static void add_difference(struct buffer *out, const struct diff *diff, const struct difference *difference,
                           const struct text_style styles[SIDES]) {
    const size_t side = difference_side(difference);
    const struct devlog_record record = difference_record(difference, side);
    const struct site *site = record.entry->site;
    const char *kernel = difference_kernel(diff, difference, side);
    statement_add_text(out, site);
    buffer_add_text(out, "\n  in ");
    record_place_add_text(out, &record, &styles[side]);
    if (kernel[0] != '\0') {
        buffer_add_text(out, " of ");
        const size_t start = out->size;
        kernel_name_add_short(out, kernel, NAME_COLUMNS);
        escape_text_from(out, start);
    }
    buffer_printf(out, ", occurrence %" PRIu64 "\n", difference->at[AT_OCCURRENCE] + 1);
    add_record(out, difference, SIDE_A, &styles[SIDE_A]);
    add_record(out, difference, SIDE_B, &styles[SIDE_B]);
    if (!difference_has_both(difference))
        return;
    struct value_lines lines = {.out = out, .site = site};
    const uint64_t count = difference_visit_values(diff, difference, LISTED_VALUES, add_mismatch, &lines);
    if (count > LISTED_VALUES)
        buffer_printf(out, "  %" PRIu64 " of its values differ.\n", count);
}

static void add_matches(struct buffer *out, const uint64_t matches[MATCH_KINDS]) {
    const uint64_t matched = matches[MATCH_SAME] + matches[MATCH_DIFFERENT];
    const char *joint = "";
    if (matched > 0) {
        buffer_printf(out, "%" PRIu64 " of ", matches[MATCH_DIFFERENT]);
        phrase_add_count(out, matched, "record", "records");
        buffer_add_text(out, matches[MATCH_DIFFERENT] == 1 ? " differs" : " differ");
        joint = ", ";
    }
    for (size_t side = 0; side < SIDES; side++) {
        const uint64_t count = matches[side == SIDE_A ? MATCH_ONLY_IN_A : MATCH_ONLY_IN_B];
        if (count == 0)
            continue;
        buffer_add_text(out, joint);
        phrase_add_count(out, count, "record is", "records are");
        buffer_printf(out, " only in %s", side_names[side]);
        joint = ", ";
    }
}

static void add_firings(struct buffer *out, const struct statement_pair *pair) {
    if (pair->counted_in != NULL) {
        text_add_labels(out, pair->counted_in, &(struct text_style){.label_process = true, .label_device = true});
        buffer_add_text(out, pair->counted_in->identity.device < 0 ? "in host code " : "");
    }
    buffer_add_text(out, site_is_failure(statement_site(pair)) ? "failed " : "logged ");
    for (size_t side = 0; side < SIDES; side++) {
        buffer_add_text(out, pair->of[side]->failures_inexact ? "at least " : "");
        phrase_add_count(out, pair->firings[side], "time", "times");
        buffer_add_text(out, side == SIDE_A ? " in A and " : " in B");
    }
}

static void add_statement(struct buffer *out, const struct statement_pair *pair,
                          const struct text_style styles[SIDES]) {
    buffer_add_text(out, "  ");
    statement_add_text(out, statement_site(pair));
    buffer_add_text(out, ": ");
    if (pair->counts_differ) {
        add_firings(out, pair);
        buffer_add_text(out, pair->first.found ? "; " : "");
    }
    if (pair->first.found) {
        const size_t side = difference_side(&pair->first);
        const struct devlog_record record = difference_record(&pair->first, side);
        add_matches(out, pair->matches);
        buffer_add_text(out, pair->nonfinite ? "; off by a NaN or an infinity" : "");
        if (pair->largest_error > 0)
            buffer_printf(out, "%s by up to %g", pair->nonfinite ? ", and otherwise" : "; off", pair->largest_error);
        buffer_add_text(out, "; first in ");
        record_place_add_text(out, &record, &styles[side]);
    }
    buffer_add_char(out, '\n');
}

static void add_statements(struct buffer *out, const struct diff *diff, const struct text_style styles[SIDES]) {
    struct buffer list = {0};
    diff_list_statements(diff, &list);
    const size_t count = ITEM_COUNT(void *, list);
    for (size_t i = 0; i < count && i < LISTED_STATEMENTS; i++)
        add_statement(out, ITEMS(const struct statement_pair *, list)[i], styles);
    if (count > LISTED_STATEMENTS)
        buffer_printf(out, "  and %zu more, which -o json lists\n", count - LISTED_STATEMENTS);
    out->failed |= list.failed;
    buffer_free(&list);
}

static void add_named_place(struct buffer *out, const struct site *site, const char *after) {
    phrase_add_place(out, site);
    buffer_add_text(out, " in ");
    phrase_add_text(out, site->function, SHORT_COLUMNS);
    buffer_add_text(out, after);
}

static void add_statement_notes(struct buffer *out, const struct diff *diff) {
    size_t loose = 0, alone = 0;
    for (size_t i = 0; i < diff_statement_count(diff); i++) {
        const struct statement_pair *pair = diff_statement(diff, i);
        alone += !statement_is_shared(pair) && (diff->options.common || pair->first.found);
        if (pair->chosen && pair->loose && loose++ < LISTED_STATEMENTS) {
            buffer_add_text(out, "A's statement at ");
            add_named_place(out, pair->of[SIDE_A]->site, " was taken to be B's at ");
            add_named_place(out, pair->of[SIDE_B]->site, ".\n");
        }
        if (pair->counts_unsure) {
            statement_add_text(out, statement_site(pair));
            buffer_add_char(out, ' ');
            add_firings(out, pair);
            buffer_add_text(out, ", as far as is known.\n");
        }
    }
    if (loose > LISTED_STATEMENTS)
        buffer_printf(out, "So were %zu more, which -o json lists.\n", loose - LISTED_STATEMENTS);
    if (alone > 0) {
        phrase_add_count(out, alone, "statement", "statements");
        buffer_add_text(out, diff->options.common ? " that only one run logged had no part in this.\n"
                                                  : " logged in only one run. --common leaves such statements out.\n");
    }
}

static void add_counted_note(struct buffer *out, uint64_t count, const char *words) {
    if (count == 0)
        return;
    phrase_add_count(out, count, "record", "records");
    buffer_add_text(out, words);
}

static void add_notes(struct buffer *out, const struct diff *diff) {
    for (size_t side = 0; side < SIDES; side++) {
        const struct coverage *coverage = &diff->runs[side].coverage;
        if (coverage_has_gaps(coverage)) {
            coverage_add_text(out, coverage, side_names[side]);
            buffer_add_text(out, diff_verdict(diff) == DIFF_DIFFER
                                     ? ", so devlog can't be sure that no difference came earlier.\n"
                                     : ".\n");
        }
        const bool lacks = diff->matches[side == SIDE_A ? MATCH_ONLY_IN_B : MATCH_ONLY_IN_A] > 0;
        if (coverage->died && (lacks || !diff->runs[1 - side].coverage.died))
            buffer_printf(out, "%s had a fault or ended abruptly%s.\n", side_names[side],
                          lacks ? ", which may be why it lacks records" : "");
        if (coverage->running)
            buffer_printf(out, "%s had not ended, so only what it had logged so far was compared.\n", side_names[side]);
    }
    add_counted_note(out, diff->matches[MATCH_DOUBTFUL], " after a gap differed, perhaps only because of that gap.\n");
    add_counted_note(out, diff->matches[MATCH_UNCHECKED], " couldn't be checked, because of what is missing.\n");
    add_counted_note(out, diff->matches[MATCH_SAMPLED],
                     " had no match, as chance decides which threads record a failure, DEVLOG_ONCE or DEVLOG_EVERY.\n");
    add_statement_notes(out, diff);
    if (diff_used_grids(diff))
        buffer_add_text(
            out, "The launches that logged were matched in order, as their numbers are missing or can't be used.\n");
    if (diff->any_cut)
        buffer_add_text(out,
                        "Long strings or arrays were cut when they were logged. Only what was kept was compared.\n");
    if (diff->runs[SIDE_A].has_bars || diff->runs[SIDE_B].has_bars)
        buffer_add_text(out, "Progress bars were not compared.\n");
}

static void add_agreement(struct buffer *out, const struct diff *diff) {
    const struct tolerance *tolerance = &diff->options.tolerance;
    if (diff->matches[MATCH_SAME] == 0) {
        buffer_add_text(out, "The runs agree, but only because they have no record to compare.\n");
        return;
    }
    buffer_add_text(out, "The runs agree in ");
    phrase_add_count(out, diff->matches[MATCH_SAME], "record", "records");
    if (tolerance->relative > 0 || tolerance->absolute > 0)
        buffer_printf(out, ", within --rtol %g and --atol %g", tolerance->relative, tolerance->absolute);
    buffer_add_text(out, ".\n");
}

void diff_add_text(struct buffer *out, const struct diff *diff, const struct text_style styles[SIDES]) {
    const struct difference *first = diff_first(diff);
    const enum diff_verdict verdict = diff_verdict(diff);
    if (verdict == DIFF_AGREE) {
        add_agreement(out, diff);
    } else if (verdict == DIFF_UNSURE) {
        buffer_add_text(out, "devlog can't be sure whether the runs differ. ");
        phrase_add_count(out, diff->matches[MATCH_SAME], "record is", "records are");
        buffer_add_text(out, " the same in both.\n");
    } else if (first == NULL) {
        buffer_add_text(out, "The runs differ in how often a statement fired:\n");
    }
    if (first != NULL) {
        buffer_add_text(out, verdict == DIFF_DIFFER ? "The runs first differ at " : "They may differ at ");
        add_difference(out, diff, first, styles);
        buffer_add_char(out, '\n');
    }
    if (first != NULL && verdict == DIFF_DIFFER) {
        add_matches(out, diff->matches);
        buffer_add_text(out, ":\n");
    }
    add_statements(out, diff, styles);
    add_notes(out, diff);
}
