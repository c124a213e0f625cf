/* Decides which statement of one build is which of another.
 *
 * Two statements can pair only if they are of one kind, and have the same condition and the same words around their
 * conversions. Rounds then ask for less and less of the rest, so that the best match is taken first. */
#include "compare/pair_statements.h"

#include "base/hash.h"
#include "compare/catalog.h"
#include "render/conversion.h"

#include <stdlib.h>

enum trait { PATH = 1, FILE_NAME = 2, FUNCTION = 4, ARGUMENTS = 8, CONVERSIONS = 16 };

#define CLOSE_MATCH (FILE_NAME | FUNCTION | ARGUMENTS)

static const unsigned rounds[] = {
    CLOSE_MATCH | CONVERSIONS | PATH,
    CLOSE_MATCH | CONVERSIONS, /* The file is in another folder. */
    CLOSE_MATCH,               /* %f became %.3f. */
    FUNCTION | ARGUMENTS,      /* The file was copied under another name. */
    FILE_NAME | ARGUMENTS,     /* The function was. */
    FILE_NAME | FUNCTION,      /* A variable was renamed. */
    FUNCTION,
    ARGUMENTS,
};

struct pairer {
    struct pairing *const *lists;
    const size_t *counts;
    unsigned traits;
    bool uneven; /* This turn is for the groups in which one side has more statements than the other. */
};

static uint64_t hash_string(uint64_t hash, const char *text) {
    return hash_text(hash, text, strlen(text));
}

/* Hashes what a format prints apart from its values. */
static uint64_t hash_words(uint64_t hash, const char *format) {
    for (const char *percent; (percent = strchr(format, '%')) != NULL;) {
        struct conversion ignored;
        hash = hash_text(hash, format, (size_t)(percent - format));
        format = percent[1] == '%' ? percent + 2 : conversion_read(percent + 1, &ignored);
    }
    return hash_string(hash, format);
}

static uint64_t signature(const struct site *site, unsigned traits) {
    const char *slash = strrchr(site->file, '/');
    uint64_t hash =
        hash_words(hash_string(hash_number(site->kind, site->argument_count), site->expression), site->format);
    hash = hash_string(hash, (traits & PATH) != 0 ? site->file : "");
    hash = hash_string(hash, (traits & FILE_NAME) == 0 ? "" : slash != NULL ? slash + 1 : site->file);
    hash = hash_string(hash, (traits & FUNCTION) != 0 ? site->function : "");
    hash = hash_string(hash, (traits & CONVERSIONS) != 0 ? site->format : "");
    for (uint32_t i = 0; (traits & ARGUMENTS) != 0 && i < site->argument_count; i++)
        hash = hash_string(hash, site->arguments[i].name);
    return hash;
}

static void join(const struct pairer *pairer, const struct candidate *one, const struct candidate *other) {
    struct pairing *a = &pairer->lists[one->side][one->index], *b = &pairer->lists[other->side][other->index];
    a->partner = other->index;
    b->partner = one->index;
    a->loose = b->loose = (pairer->traits & CLOSE_MATCH) != CLOSE_MATCH;
}

/* The line at which a statement should be in the other build, if it moved as far as the nearest paired one did. */
static int64_t expected_line(const struct pairer *pairer, const struct candidate *candidate) {
    const struct pairing *list = pairer->lists[candidate->side], *others = pairer->lists[1 - candidate->side];
    const struct site *site = list[candidate->index].site;
    int64_t shift = 0, nearest = INT64_MAX;
    for (int way = -1; way <= 1; way += 2) {
        for (int64_t at = candidate->index;
             at >= 0 && at < (int64_t)pairer->counts[candidate->side] && strcmp(list[at].site->file, site->file) == 0;
             at += way) {
            if (list[at].partner == NO_PARTNER)
                continue;
            const int64_t distance = llabs((int64_t)list[at].site->line - site->line);
            if (distance < nearest) {
                nearest = distance;
                shift = (int64_t)others[list[at].partner].site->line - list[at].site->line;
            }
            break;
        }
    }
    return site->line + shift;
}

/* Statements with the same signature pair in the order of their lines. A ring holds only the statements that ran, so
 * one side may have fewer. Each of those takes the one that is nearest to where it is expected. */
static void pair_group(const struct candidate_group *group, void *user) {
    const struct pairer *pairer = user;
    const size_t few = group->count[SIDE_A] <= group->count[SIDE_B] ? SIDE_A : SIDE_B, many = 1 - few;
    if ((group->count[few] != group->count[many]) != pairer->uneven)
        return;
    for (size_t i = 0, next = 0; i < group->count[few]; i++) {
        const int64_t line = pairer->uneven ? expected_line(pairer, &group->of[few][i]) : 0;
        int64_t least = INT64_MAX;
        size_t best = next;
        for (size_t at = next; at + (group->count[few] - i) <= group->count[many]; at++) {
            const int64_t distance = llabs(pairer->lists[many][group->of[many][at].index].site->line - line);
            best = distance < least ? at : best;
            least = distance < least ? distance : least;
        }
        join(pairer, &group->of[few][i], &group->of[many][best]);
        next = best + 1;
    }
}

/* A statement that has moved, though the next one hasn't, may well be another with the same text in another branch. */
static void doubt_lone_moves(struct pairing *const lists[SIDES], size_t count) {
    const struct site *unmoved = NULL;
    for (size_t i = count; i-- > 0;) {
        struct pairing *a = &lists[SIDE_A][i];
        if (a->partner == NO_PARTNER)
            continue;
        struct pairing *b = &lists[SIDE_B][a->partner];
        if (a->site->line != b->site->line && unmoved != NULL && strcmp(unmoved->file, a->site->file) == 0)
            a->loose = b->loose = true;
        unmoved = a->site->line == b->site->line ? a->site : NULL;
    }
}

static int pairings_order(const void *a, const void *b) {
    return statements_order(((const struct pairing *)a)->site, ((const struct pairing *)b)->site);
}

bool pair_statements(struct pairing *const lists[SIDES], const size_t counts[SIDES]) {
    for (size_t side = 0; side < SIDES; side++) {
        if (counts[side] > 0)
            qsort(lists[side], counts[side], sizeof *lists[side], pairings_order);
        for (size_t i = 0; i < counts[side]; i++)
            lists[side][i].partner = NO_PARTNER;
    }
    struct buffer candidates = {0};
    for (size_t turn = 0; turn < 2 * (sizeof rounds / sizeof *rounds); turn++) {
        struct pairer pairer = {lists, counts, rounds[turn / 2], turn % 2 == 1};
        for (size_t side = 0; side < SIDES; side++)
            for (size_t i = 0; i < counts[side]; i++)
                if (lists[side][i].partner == NO_PARTNER)
                    groups_add(&candidates, signature(lists[side][i].site, pairer.traits), side, i);
        groups_visit(&candidates, pair_group, &pairer);
    }
    doubt_lone_moves(lists, counts[SIDE_A]);
    const bool fine = !candidates.failed;
    buffer_free(&candidates);
    return fine;
}
