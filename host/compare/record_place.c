/* Says which thread of which launch made a record. */
#include "compare/record_place.h"

#include "render/digits.h"
#include "render/json.h"

static void add_if_known(struct buffer *out, const char *before, uint64_t number, const char *after) {
    if (number == 0)
        return;
    digits_add_after(out, before, number);
    buffer_add_text(out, after);
}

static void add_index(struct buffer *out, const char *before, const uint32_t index[3], bool has_rows) {
    buffer_add_text(out, before);
    if (has_rows || (index[1] | index[2]) != 0)
        digits_add_triple(out, index);
    else
        digits_add(out, index[0]);
}

void record_place_add_text(struct buffer *out, const struct devlog_record *record, const struct text_style *style) {
    const struct entry *entry = record->entry;
    text_add_labels(out, entry->ring, style);
    if (entry->ring->identity.device < 0) {
        digits_add_after(out, "host thread ", entry->block[0]);
        return;
    }
    uint32_t thread[3];
    record_thread(record, thread);
    add_if_known(out, "launch ", entry->launch, " ");
    add_if_known(out, "grid ", entry->launch == 0 ? entry->grid_id : 0, " ");
    add_if_known(out, "node ", entry->node, " ");
    add_if_known(out, "replay ", entry->replay, " ");
    add_index(out, "block ", entry->block, false);
    add_index(out, " thread ", thread, entry->block_size[1] > 1);
}

void record_place_add_json(struct buffer *out, const struct devlog_record *record) {
    const struct entry *entry = record->entry;
    buffer_add_text(out, "\"seq\":");
    json_add_unsigned(out, record_seq(record));
    json_add_source(out, entry->ring, entry->time_ns);
    if (entry->ring->identity.device < 0) {
        digits_add_after(out, ",\"tid\":", entry->block[0]);
        return;
    }
    uint32_t thread[3];
    record_thread(record, thread);
    digits_add_after(out, ",\"grid_id\":", entry->grid_id);
    add_index(out, ",\"block\":", entry->block, true);
    add_index(out, ",\"thread\":", thread, true);
    add_if_known(out, ",\"launch\":", entry->launch, "");
    add_if_known(out, ",\"node\":", entry->node, "");
    add_if_known(out, ",\"replay\":", entry->replay, "");
}

void json_add_double(struct buffer *out, double number) {
    struct value value = {.scalar = DEVLOG_SCALAR_F64, .components = 1};
    memcpy(value.bits, &number, sizeof number);
    json_add_value(out, &value);
}
