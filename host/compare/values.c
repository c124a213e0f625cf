/* Compares the values of two records. */
#include "compare/values.h"

#include "base/hash.h"
#include "compare/table.h"

#include <math.h>

struct comparison {
    const struct tolerance *tolerance;
    void (*each)(const struct mismatch *mismatch, void *user);
    void *user;
    uint32_t argument;
    struct values_verdict verdict;
};

static void report(struct comparison *comparison, struct mismatch mismatch) {
    mismatch.argument = comparison->argument;
    comparison->verdict.different = true;
    comparison->verdict.nonfinite |= mismatch.nonfinite;
    if (mismatch.error > comparison->verdict.largest_error)
        comparison->verdict.largest_error = mismatch.error;
    if (comparison->each != NULL)
        comparison->each(&mismatch, comparison->user);
}

static bool is_negative(const struct value *integer) {
    return value_is_signed(integer) && value_integer(integer, 0) >> 127 != 0;
}

int integers_order(const struct value *a, const struct value *b) {
    if (is_negative(a) != is_negative(b))
        return is_negative(a) ? -1 : 1;
    return ORDER(value_integer(a, 0), value_integer(b, 0));
}

/* This subtracts before it rounds, since neighbouring large integers are one double. */
static double integers_distance(const struct value *a, const struct value *b) {
    if (is_negative(a) != is_negative(b))
        return fabs(value_double(a, 0) - value_double(b, 0));
    const unsigned_128 x = value_integer(a, 0), y = value_integer(b, 0);
    return (double)(x > y ? x - y : y - x);
}

static void compare_numbers(struct comparison *comparison, const struct value *a, const struct value *b,
                            const struct value_path *path) {
    struct mismatch mismatch = {.path = path, .a = a, .b = b};
    if (a->scalar == DEVLOG_SCALAR_POINTER || b->scalar == DEVLOG_SCALAR_POINTER) {
        if (a->scalar != b->scalar || (a->bits[0] == 0) != (b->bits[0] == 0))
            report(comparison, mismatch);
        return;
    }
    const bool floating = value_is_floating(a) || value_is_floating(b);
    if (!floating && integers_order(a, b) == 0)
        return;
    const double x = value_double(a, 0), y = value_double(b, 0);
    if (floating && (x == y || (isnan(x) && isnan(y))))
        return;
    const double error = floating ? fabs(x - y) : integers_distance(a, b);
    mismatch.nonfinite = !isfinite(error);
    if (!mismatch.nonfinite) {
        const double larger = fabs(x) > fabs(y) ? fabs(x) : fabs(y);
        if (floating && error <= comparison->tolerance->absolute + comparison->tolerance->relative * larger)
            return;
        mismatch.error = error;
        mismatch.relative_error = error / larger;
    }
    report(comparison, mismatch);
}

static bool strings_differ(const struct value *a, const struct value *b) {
    if (a->text == NULL || b->text == NULL)
        return a->text != b->text;
    if (memcmp(a->text, b->text, a->length < b->length ? a->length : b->length) != 0)
        return true;
    /* A string that was cut is longer than what was kept of it, by an unknown amount. */
    return (!a->cut && a->length < b->length + b->cut) || (!b->cut && b->length < a->length + a->cut);
}

static bool same_layout(const struct value_shape *a, const struct value_shape *b) {
    bool same = a->nodes == b->nodes;
    for (uint32_t i = 0; same && i < a->nodes; i++)
        same = a[i].kind == b[i].kind && a[i].scalar == b[i].scalar && a[i].components == b[i].components &&
               a[i].bytes == b[i].bytes && a[i].count == b[i].count &&
               (i == 0 || strcmp(a[i].field_name, b[i].field_name) == 0);
    return same;
}

static bool same_form(const struct value *a, const struct value *b) {
    if (value_is_composite(a) && value_is_composite(b))
        return a->of.count == b->of.count && is_null_sequence(a) == is_null_sequence(b) &&
               (!value_is_matrix(a) || !value_is_matrix(b) || a->length == b->length);
    return !value_is_composite(a) && !value_is_composite(b) && a->components == b->components &&
           (a->scalar == DEVLOG_SCALAR_STRING) == (b->scalar == DEVLOG_SCALAR_STRING);
}

static bool find_field(const struct value *whole, const char *name, struct value_part *part) {
    for (*part = (struct value_part){0}; value_next_part(whole, part);)
        if (strcmp(part->field->field_name, name) == 0)
            return true;
    return false;
}

/* Whether two structs have the same fields in another order. */
static bool is_reordered(const struct value *a, const struct value *b) {
    if (!value_has_names(a) || !value_has_names(b))
        return false;
    bool moved = false;
    const struct value_shape *x = shape_inner(a->of.shape), *y = shape_inner(b->of.shape);
    for (uint64_t i = 0; i < a->of.count; i++, x = shape_next_field(x), y = shape_next_field(y)) {
        struct value_part ignored;
        if (strcmp(x->field_name, y->field_name) == 0)
            continue;
        if (!find_field(b, x->field_name, &ignored) || !find_field(a, y->field_name, &ignored))
            return false;
        moved = true;
    }
    return moved;
}

static void compare_values(struct comparison *comparison, const struct value *a, const struct value *b,
                           const struct value_path *path) {
    if (!same_form(a, b)) {
        report(comparison, (struct mismatch){.path = path, .a = a, .b = b});
    } else if (value_is_composite(a)) {
        if (a->of.size == b->of.size && same_layout(a->of.shape, b->of.shape) &&
            memcmp(a->of.bytes, b->of.bytes, a->of.size) == 0)
            return;
        const bool by_name = is_reordered(a, b);
        for (struct value_part x = {0}, y = {0}; value_next_part(a, &x);) {
            const bool named = x.field != NULL && x.field->field_name[0] != '\0';
            if (!(by_name && named ? find_field(b, x.field->field_name, &y) : value_next_part(b, &y)))
                break;
            compare_values(comparison, &x.value, &y.value,
                           &(struct value_path){path, x.done - 1, named ? x.field->field_name : NULL});
        }
    } else if (a->scalar == DEVLOG_SCALAR_STRING) {
        comparison->verdict.cut |= a->cut || b->cut;
        comparison->verdict.lost |= a->unknown || b->unknown;
        if (!a->unknown && !b->unknown && strings_differ(a, b))
            report(comparison, (struct mismatch){.path = path, .a = a, .b = b});
    } else if (a->components == 1) {
        compare_numbers(comparison, a, b, path);
    } else {
        for (unsigned i = 0; i < a->components; i++) {
            const struct value x = value_component(a, i), y = value_component(b, i);
            compare_numbers(comparison, &x, &y, &(struct value_path){path, i, component_name(i)});
        }
    }
}

static void note_extent(struct values_verdict *verdict, const struct value *value) {
    if (!value_is_composite(value) || is_null_sequence(value))
        return;
    const struct value_extent extent = value_extent(value);
    verdict->cut |= extent.sent < extent.elements;
    verdict->lost |= extent.present < extent.sent;
}

struct values_verdict values_compare(const struct devlog_record *a, const struct devlog_record *b,
                                     const struct tolerance *tolerance,
                                     void (*each)(const struct mismatch *mismatch, void *user), void *user) {
    struct values in_a, in_b;
    record_values(a, &in_a);
    record_values(b, &in_b);
    struct comparison comparison = {.tolerance = tolerance, .each = each, .user = user};
    for (uint32_t i = 0; i < in_a.count && i < in_b.count; i++) {
        comparison.argument = i;
        note_extent(&comparison.verdict, &in_a.of[i]);
        note_extent(&comparison.verdict, &in_b.of[i]);
        compare_values(&comparison, &in_a.of[i], &in_b.of[i], NULL);
    }
    return comparison.verdict;
}

bool entries_hold_the_same(const struct entry *a, const struct entry *b) {
    const struct site *one = a->site, *other = b->site;
    if (a->lanes != b->lanes || a->body_bytes != b->body_bytes || one->argument_count != other->argument_count ||
        one->string_count > 0 || one->sequence_count > 0)
        return false;
    for (uint32_t i = 0; i < one->argument_count; i++) {
        const struct site_argument *x = &one->arguments[i], *y = &other->arguments[i];
        if (x->type != y->type || (x->shape == NULL) != (y->shape == NULL) ||
            (x->shape != NULL && !same_layout(x->shape, y->shape)))
            return false;
    }
    return a->body_bytes == 0 || memcmp(a->body, b->body, a->body_bytes) == 0;
}

static bool hash_leaf(const struct value *leaf, const struct value_path *path, void *user) {
    (void)path;
    struct value_hashes *hashes = user;
    for (unsigned i = 0; i < leaf->components; i++) {
        uint64_t bits = leaf->scalar == DEVLOG_SCALAR_POINTER ? leaf->bits[i] != 0 : leaf->bits[i];
        if (leaf->scalar == DEVLOG_SCALAR_STRING) {
            bits = leaf->text != NULL ? hash_text(0, leaf->text, leaf->length) : 0;
        } else if (value_is_floating(leaf)) {
            const double number = value_double(leaf, i);
            memcpy(&bits, &number, sizeof bits);
            bits = isnan(number) ? UINT64_MAX : number == 0 ? 0 : bits;
        }
        hashes->all = hash_number(hashes->all, bits);
        if (!value_is_floating(leaf))
            hashes->but_floating = hash_number(hashes->but_floating, bits);
    }
    return true;
}

struct value_hashes values_hash(const struct devlog_record *record) {
    struct values values;
    struct value_hashes hashes = {0};
    record_values(record, &values);
    for (uint32_t i = 0; i < values.count; i++)
        value_visit_leaves(&values.of[i], hash_leaf, &hashes);
    return hashes;
}

static void copy_word(const struct devlog_record *record, uint32_t word, uint8_t *to) {
    const struct entry *entry = record->entry;
    memcpy(to, entry->body + entry_word_offset(entry->site->word_count, entry->count, record->rank, word), 4);
}

struct entry record_alone(const struct devlog_record *record, uint8_t body[DEVLOG_MAX_ENTRY_BYTES]) {
    const struct entry *whole = record->entry;
    const struct site *site = whole->site;
    struct entry alone = *whole;
    if (whole->count == 1)
        return alone;
    size_t words = 0;
    for (; words < site->word_count; words++)
        copy_word(record, (uint32_t)words, body + 4 * words);
    for (uint32_t i = 0, column = site->word_count; site->string_count > 0 && i < site->argument_count; i++) {
        if (site->arguments[i].scalar != DEVLOG_SCALAR_STRING)
            continue;
        const uint32_t own_columns = entry_string_columns(site, 1, body, site->arguments[i].word);
        for (uint32_t at = 0; at < own_columns; at++)
            copy_word(record, column + at, body + 4 * words++);
        column += entry_string_columns(site, (uint32_t)whole->count, whole->body, site->arguments[i].word);
    }
    alone.seq = record_seq(record);
    alone.count = 1;
    alone.lanes = alone.shown = 1U << record->lane;
    alone.body = body;
    alone.body_bytes = (uint32_t)words * 4;
    return alone;
}
