/* Fuzzes the renderers. The input is both a statement's format and the text that names its arguments. */
#include "check.h"
#include "render/bars.h"
#include "render/json.h"

#define CHOICE_BYTES 96U

static void show(const struct entry *entry) {
    static struct buffer output;
    static struct bars bars;
    const size_t lines = entry->site != NULL ? (size_t)__builtin_popcount(entry->shown) : 1;
    const struct text_style style = {.label_process = true, .label_device = true};
    output.size = 0;
    text_add_entry(&output, entry, &style);
    const bool is_tile = entry->site != NULL && entry->site->is_tile;
    REQUIRE(check_text(&output).lines == lines || is_tile);
    output.size = 0;
    text_add_entry(&output, entry, &(struct text_style){.fold = true});
    REQUIRE(check_text(&output).lines <= lines || is_tile);
    output.size = 0;
    for (struct devlog_record record = records_of(entry); record_next(&record);) {
        json_add_record(&output, &record);
        for (uint32_t i = 0; i < entry->site->argument_count; ++i) {
            const struct value value = record_number(&record, i);
            value_double(&value, 0);
        }
    }
    REQUIRE(entry->site == NULL || check_json(&output) == lines);
    if (entry->site == NULL || entry->site->kind != DEVLOG_SITE_PROGRESS)
        return;
    const unsigned width = entry->block[0] % 300;
    output.size = bars.count = 0;
    for (uint32_t lanes = entry->shown; lanes != 0; lanes &= lanes - 1) {
        struct entry step = *entry;
        step.shown = lanes;
        step.time_ns += entry->block[1] * (int64_t)__builtin_ctz(lanes);
        bars_note(&bars, &step, &style, true);
    }
    bars_add_status(&bars, &output, width);
    const struct extent extent = check_text(&output);
    REQUIRE(extent.lines == 0 && extent.columns <= width);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
    struct dice dice = {.bytes = bytes, .size = size < CHOICE_BYTES ? size : CHOICE_BYTES};
    char *format = strndup((const char *)bytes + dice.size, size - dice.size);
    struct ring *ring = sample_ring((int32_t)dice_below(&dice, 2) - 1);
    const enum devlog_site_kind kind = DEVLOG_SITE_LOG + dice_below(&dice, DEVLOG_SITE_SPAN);
    const struct site *site = kind != DEVLOG_SITE_MARK ? sample_any_site(ring, &dice, kind, format) : NULL;
    struct entry entry = sample_any_entry(ring, site, &dice, body);
    entry.shown &= (entry.shown & -entry.shown) | 0x80000002U; /* A few lanes are as good as all, and far quicker. */
    show(&entry);
    ring_close(ring);
    free(format);
    return 0;
}
