/* Fuzzes composite arguments. The input is the shape in a site, and the dice make a record of that shape. */
#include "check.h"
#include "render/json.h"
#include "render/text.h"

#define CHOICE_BYTES 24U
#define MOST_WORDS 40U

/* A shape counts only if it agrees with the size before it, so the size that does is looked for. */
static void spell(struct buffer *spelled, const char *shape) {
    struct buffer nodes = {0};
    for (uint32_t words = MOST_WORDS; words > 0 && nodes.size == 0; --words) {
        spelled->size = 0;
        buffer_printf(spelled, "%u,%zu,%s", words, strlen(shape), shape);
        REQUIRE(shape_read(&(const char *){buffer_text(spelled)}, &(uint32_t){0}, &nodes));
    }
    buffer_free(&nodes);
}

static bool add_leaf(const struct value *leaf, const struct value_path *path, void *paths) {
    REQUIRE(!value_is_composite(leaf));
    value_add_path(paths, path);
    return true;
}

static void show(const struct entry *entry) {
    static struct buffer output;
    static struct values values;
    output.size = 0;
    text_add_entry(&output, entry, &(struct text_style){0});
    REQUIRE(check_text(&output).lines == 1 || entry->site->is_tile);
    output.size = 0;
    text_add_entry(&output, entry, &(struct text_style){.brief = true});
    REQUIRE(check_text(&output).lines == 1);
    output.size = 0;
    json_add_entry(&output, entry, JSON_STANDARD);
    REQUIRE(check_json(&output) == 1);

    struct devlog_record record = records_of(entry);
    REQUIRE(record_next(&record));
    record_values(&record, &values);
    const struct value_extent extent = value_extent(&values.of[0]);
    REQUIRE(extent.present <= extent.sent && extent.sent <= extent.elements);
    REQUIRE(value_visit_leaves(&values.of[0], add_leaf, &output));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
    static struct buffer spelled;
    struct dice choices = {.bytes = bytes, .size = size < CHOICE_BYTES ? size : CHOICE_BYTES};
    char *shape = strndup((const char *)bytes + choices.size, size - choices.size);
    spell(&spelled, shape);
    const uint32_t style = dice_below(&choices, 8);
    const struct statement statement = {.kind = style % 2 == 0 ? DEVLOG_SITE_LOG : DEVLOG_SITE_TILE,
                                        .written = "\"\", x",
                                        .format = style / 2 % 2 == 0 ? "%v" : "%99.99d",
                                        .types = {TYPE(COMPOSITE, 0)},
                                        .shapes = {style == 7 ? shape : buffer_text(&spelled)}};
    struct ring *ring = sample_ring(0);
    const struct site *site = sample_site(ring, statement);
    if (site != NULL && site->word_count <= MOST_WORDS) {
        struct entry entry = sample_any_entry(ring, site, &(struct dice){.seed = dice_bits(&choices, 4)}, body);
        /* A sequence may claim any length, whatever was sent. */
        for (uint32_t word = 1; site->sequence_count > 0 && word < DEVLOG_SEQUENCE_WORDS; ++word)
            body[word] ^= (uint32_t)dice_bits(&choices, 4);
        entry.shown &= -entry.shown;
        show(&entry);
    }
    ring_close(ring);
    free(shape);
    return 0;
}
