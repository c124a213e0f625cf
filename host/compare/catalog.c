/* The statements of one run. */
#include "compare/catalog.h"

#include "base/escape.h"
#include "base/hash.h"
#include "report/phrases.h"
#include "ring/failures.h"

#include <inttypes.h>

/* One line may hold several statements with one format, as when a macro expands to them. */
static uint64_t text_hash(const struct site *site) {
    uint64_t hash = hash_number(hash_number(site->kind, site->level), site->line);
    hash = hash_text(hash, site->file, strlen(site->file));
    for (uint32_t i = 0; i < site->argument_count; i++)
        hash = hash_text(hash, site->arguments[i].name, strlen(site->arguments[i].name));
    hash = hash_text(hash, site->format, strlen(site->format));
    return hash_text(hash, site->expression, strlen(site->expression));
}

static bool find_statement(struct catalog *catalog, const struct site *site, uint32_t *index) {
    uint64_t found = catalog_count(catalog);
    if (!table_get(&catalog->by_site, (uintptr_t)site, &found)) {
        const uint64_t hash = text_hash(site);
        if (!table_get(&catalog->by_text, hash, &found)) {
            buffer_add(&catalog->statements, &(struct logged_statement){.site = site}, sizeof(struct logged_statement));
            table_put(&catalog->by_text, hash, found);
        }
        table_put(&catalog->by_site, (uintptr_t)site, found);
    }
    *index = (uint32_t)found;
    catalog->failed = catalog->statements.failed || catalog->by_text.failed || catalog->by_site.failed;
    return !catalog->failed;
}

bool catalog_add(struct catalog *catalog, const struct entry *entry, uint32_t *index) {
    if (catalog->failed ||
        (entry->site != catalog->last_site && !find_statement(catalog, entry->site, &catalog->last_index)))
        return false;
    catalog->last_site = entry->site;
    *index = catalog->last_index;
    catalog_at(catalog, *index)->records += entry->count;
    return true;
}

uint64_t catalog_ring_failures(const struct catalog *catalog, const struct logged_statement *statement,
                               const struct ring *ring) {
    uint64_t failures = 0;
    table_get(&catalog->failures_by_ring, hash_number((uintptr_t)ring, (uintptr_t)statement->site), &failures);
    return failures;
}

static void count_ring_failures(struct catalog *catalog, struct ring *ring) {
    for (const struct site *site = NULL; (site = failures_next_site(ring, site)) != NULL;) {
        uint64_t index;
        if (!table_get(&catalog->by_text, text_hash(site), &index) || index >= catalog_count(catalog))
            continue;
        struct logged_statement *statement = catalog_at(catalog, index);
        const uint64_t failures = site_tallies(ring, site)->tally & DEVLOG_FAILURES_MASK;
        statement->failures += failures;
        table_put(&catalog->failures_by_ring, hash_number((uintptr_t)ring, (uintptr_t)statement->site),
                  catalog_ring_failures(catalog, statement, ring) + failures);
        catalog->failed |= catalog->failures_by_ring.failed;
        statement->failures_inexact |= ring->header->state.failures_exact == 0;
    }
}

void catalog_count_failures(struct catalog *catalog, const struct merge *merge) {
    for (size_t i = 0; i < merge->count; i++) {
        const struct process *process = source_process(merge->sources[i]);
        for (size_t r = 0; r < process->ring_count; r++)
            count_ring_failures(catalog, process->rings[r]);
    }
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        struct logged_statement *statement = catalog_at(catalog, i);
        if (site_is_failure(statement->site) && statement->failures < statement->records) {
            statement->failures = statement->records;
            statement->failures_inexact = true;
        }
    }
}

void catalog_free(struct catalog *catalog) {
    buffer_free(&catalog->statements);
    table_free(&catalog->by_site);
    table_free(&catalog->by_text);
    table_free(&catalog->failures_by_ring);
}

int statements_order(const struct site *a, const struct site *b) {
    int order = strcmp(site_file_name(a), site_file_name(b));
    order = order != 0 ? order : strcmp(a->file, b->file);
    order = order != 0 ? order : ORDER(a->line, b->line);
    order = order != 0 ? order : strcmp(a->format, b->format);
    order = order != 0 ? order : strcmp(a->expression, b->expression);
    order = order != 0 ? order : ORDER(a->argument_count, b->argument_count);
    for (uint32_t i = 0; order == 0 && i < a->argument_count; i++)
        order = strcmp(a->arguments[i].name, b->arguments[i].name);
    order = order != 0 ? order : ORDER(a->level, b->level);
    return order != 0 ? order : ORDER(a->kind, b->kind);
}

void statement_add_text(struct buffer *out, const struct site *site) {
    if (site->kind == DEVLOG_SITE_NOTE) {
        buffer_add_text(out, "devlog_note");
        return;
    }
    phrase_add_place(out, site);
    buffer_add_text(out, site_is_failure(site) ? " `" : " \"");
    phrase_add_text(out, site_is_failure(site) ? site->expression : site->format, NAME_COLUMNS);
    buffer_add_char(out, site_is_failure(site) ? '`' : '"');
}

void logged_statement_add_json(struct buffer *out, const struct logged_statement *statement) {
    const struct site *site = statement->site;
    escape_add_json_after(out, "\"file\":", site->file);
    buffer_printf(out, ",\"line\":%" PRIu32, site->line);
    escape_add_json_after(out, ",\"function\":", site->function);
    escape_add_json_after(out, ",\"format\":", site->format);
    if (!site_is_failure(site))
        return;
    escape_add_json_after(out, ",\"expression\":", site->expression);
    buffer_printf(out, ",\"failures\":%" PRIu64 ",\"failures_exact\":%s", statement->failures,
                  statement->failures_inexact ? "false" : "true");
}
