/* Checks an entry's bytes, and decodes its header. */
#include "ring/entry.h"

#include "ring/checksum.h"
#include "ring/journal.h"
#include "ring/record.h"

#include <string.h>

static uint32_t word_at(const uint8_t *bytes, size_t offset) {
    uint32_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

uint32_t entry_string_columns(const struct site *site, uint32_t count, const uint8_t *body, uint32_t length_word) {
    uint32_t longest = 0;
    for (uint32_t rank = 0; rank < count; ++rank) {
        const uint32_t length =
            word_at(body, entry_word_offset(site->word_count, count, rank, length_word)) & DEVLOG_STRING_LENGTH_MASK;
        longest = length > longest ? length : longest;
    }
    return (longest + 3) / 4;
}

/* Adds up the bytes that a record's sequences sent, each in whole words. It stops once the sum is past `enough`. */
static uint64_t sequence_bytes(const struct site *site, const uint8_t *body, uint64_t enough) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < site->argument_count && sum <= enough; ++i)
        if (shape_is_sequence(site->arguments[i].shape))
            sum += ((uint64_t)word_at(body, (size_t)site->arguments[i].word * 4) + 3) / 4 * 4;
    return sum;
}

bool entry_body_bytes(const struct site *site, uint32_t count, const uint8_t *body, size_t available, uint32_t *bytes) {
    available = available < DEVLOG_MAX_ENTRY_BYTES ? available : DEVLOG_MAX_ENTRY_BYTES;
    uint32_t columns = site->word_count;
    if (count == 0 || count > 32 || (size_t)columns * count * 4 > available)
        return false;
    if (site->sequence_count > 0 &&
        (count != 1 || sequence_bytes(site, body, UINT64_MAX) > ENTRY_MAX_BODY_BYTES - DEVLOG_MAX_ENTRY_BYTES))
        return false;
    for (uint32_t i = 0; site->string_count > 0 && i < site->argument_count; ++i) {
        if (site->arguments[i].scalar != DEVLOG_SCALAR_STRING)
            continue;
        const uint32_t more = entry_string_columns(site, count, body, site->arguments[i].word);
        if (more > RECORD_MAX_STRING_BYTES / 4)
            return false;
        columns += more;
    }
    *bytes = columns * count * 4;
    return *bytes <= available;
}

uint32_t entry_own_bytes(const struct entry *entry) {
    uint32_t bytes = 0;
    entry_body_bytes(entry->site, (uint32_t)entry->count, entry->body, entry->body_bytes, &bytes);
    return bytes;
}

uint32_t entry_whole_bytes(const struct entry *entry) {
    if (entry->site->sequence_count == 0)
        return entry->body_bytes;
    return entry_own_bytes(entry) + (uint32_t)sequence_bytes(entry->site, entry->body, UINT64_MAX);
}

void entry_continue(struct entry *entry, uint8_t *body, const struct entry *continuation) {
    /* What goes past the end of the present sequence is padding. */
    const uint32_t joined = entry->body_bytes - entry_own_bytes(entry);
    const uint32_t wanted = (uint32_t)sequence_bytes(entry->site, body, joined) - joined;
    const uint32_t size = continuation->body_bytes < wanted ? continuation->body_bytes : wanted;
    memmove(body + entry->body_bytes, continuation->body, size);
    entry->body_bytes += size;
}

static uint32_t take_continuation(struct ring *ring, uint32_t position, const uint8_t *from, size_t available,
                                  uint8_t *copy, struct entry *entry) {
    struct devlog_continuation header;
    ring_copy_shared(&header, from, sizeof header);
    if (header.bytes % DEVLOG_UNIT_BYTES != 0 || header.bytes - 1 >= DEVLOG_MAX_CONTINUATION_BYTES ||
        header.bytes > available - sizeof header)
        return 0;
    ring_copy_shared(copy, from + sizeof header, header.bytes);
    const uint32_t sum = checksum_body(header.bytes / 4, 1, copy, header.bytes);
    if (devlog_entry_check(sum, header.bytes, DEVLOG_SITE_CONTINUATION, position, header.count) != header.check)
        return 0;
    *entry = (struct entry){.ring = ring, .seq = header.count, .body = copy, .body_bytes = header.bytes};
    return devlog_continuation_units(header.bytes);
}

/* Gives a span's entry the time at which the span ended, which the writer took before it began to write. */
static void date_span(struct ring *ring, struct entry *entry) {
    const uint32_t words = entry->site->word_count, first = words - DEVLOG_SPAN_WORDS;
    const uint64_t low = word_at(entry->body, entry_word_offset(words, entry->count, 0, first));
    const uint64_t high = word_at(entry->body, entry_word_offset(words, entry->count, 0, first + 1));
    entry->time_ns = ring_time_ns(ring, high << 32 | low, 32 + DEVLOG_ENTRY_WARP_SHIFT);
}

static void decode_header(struct ring *ring, const struct devlog_entry *header,
                          const struct devlog_entry_extension *extension, struct entry *entry) {
    entry->ring = ring;
    entry->lanes = entry->shown = header->lanes;
    entry->time_ns =
        ring_time_ns(ring, (uint64_t)header->time_high << 32 | header->time_low, 32 + DEVLOG_ENTRY_WARP_SHIFT);
    entry->warp = header->time_high >> DEVLOG_ENTRY_WARP_SHIFT & 31;
    entry->block[0] = header->block_x;
    entry->block[1] = extension->block_yz & 0xffff;
    entry->block[2] = extension->block_yz >> 16;
    entry->block_size[0] = extension->shape & 0x7ff;
    entry->block_size[1] = extension->shape >> 11 & 0x7ff;
    entry->grid_id = (uint64_t)(extension->shape >> 22) << 32 | header->grid_id;
    entry->exact = true;
    journal_resolve_tag(ring, extension->tag_low, extension->tag_high, entry);
}

static size_t whole_units(size_t bytes) {
    return (bytes + DEVLOG_UNIT_BYTES - 1) / DEVLOG_UNIT_BYTES * DEVLOG_UNIT_BYTES;
}

uint32_t entry_take(struct ring *ring, uint32_t position, const uint8_t *from, size_t available, uint8_t *copy,
                    struct entry *entry) {
    struct devlog_entry header;
    available = available < DEVLOG_MAX_ENTRY_BYTES ? available : DEVLOG_MAX_ENTRY_BYTES;
    if (available < sizeof header)
        return 0;
    ring_copy_shared(&header, from, sizeof header);
    if (devlog_place(position, header.place) == DEVLOG_SITE_CONTINUATION)
        return take_continuation(ring, position, from, available, copy, entry);
    const struct site *site = header.lanes != 0 ? site_get(ring, devlog_place(position, header.place)) : NULL;
    if (site == NULL || !site_writes_entries(site))
        return 0;

    /* The fixed columns come first, since they hold the strings' lengths, and so the entry's size. */
    struct devlog_entry_extension extension = {0};
    const bool wide = (header.time_high & DEVLOG_ENTRY_WIDE) != 0;
    const uint32_t count = (uint32_t)__builtin_popcount(header.lanes);
    const size_t header_bytes = devlog_body_offset(count);
    const size_t fixed_bytes = whole_units((size_t)site->word_count * count * 4);
    uint32_t body_bytes;
    if (header_bytes + fixed_bytes > available)
        return 0;
    ring_copy_shared(&extension, from + sizeof header, wide ? sizeof extension : 0);
    ring_copy_shared(copy, from + header_bytes, fixed_bytes);
    if (!entry_body_bytes(site, count, copy, available - header_bytes, &body_bytes))
        return 0;
    ring_copy_shared(copy + fixed_bytes, from + header_bytes + fixed_bytes, whole_units(body_bytes) - fixed_bytes);

    uint32_t sum = checksum_body(site->word_count, count, copy, body_bytes);
    sum += devlog_fold_unit(header.time_low, header.time_high, header.block_x, header.grid_id);
    if (wide)
        sum += devlog_fold_unit(extension.block_yz, extension.shape, extension.tag_low, extension.tag_high);
    if (devlog_entry_check(sum, header.lanes, site->number, position, header.count) != header.check)
        return 0;

    entry->site = site;
    entry->seq = header.count;
    entry->count = count;
    entry->body = copy;
    entry->body_bytes = body_bytes;
    decode_header(ring, &header, &extension, entry);
    if (site->kind == DEVLOG_SITE_SPAN)
        date_span(ring, entry);
    return devlog_entry_units(count, body_bytes);
}
