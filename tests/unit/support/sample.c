/* Made-up rings, sites and entries, for the unit tests and the fuzzers. */
#include "sample.h"

#include <stdlib.h>

#define JOURNAL_SLOTS 8U
#define WARP_SLOTS 5U

uint64_t dice_bits(struct dice *dice, unsigned bytes) {
    uint64_t bits = 0;
    if (dice->bytes != NULL) {
        const size_t taken = bytes < dice->size ? bytes : dice->size;
        memcpy(&bits, dice->bytes, taken);
        dice->bytes += taken;
        dice->size -= taken;
        return bits;
    }
    dice->seed += UINT64_C(0x9e3779b97f4a7c15);
    return devlog_key_add(devlog_key_add(dice->seed ^ dice->seed >> 31, 1), 2) >> (64 - 8 * bytes);
}

uint32_t dice_below(struct dice *dice, uint32_t limit) {
    return (uint32_t)(dice_bits(dice, limit <= 256 ? 1 : 4) % limit);
}

struct ring *sample_ring(int32_t device) {
    return sample_ring_with(device, JOURNAL_SLOTS, WARP_SLOTS);
}

static struct ring_header sample_header(int32_t device, uint32_t journal_slots, uint32_t warp_slots,
                                        uint32_t section_count) {
    struct ring_header header = {.format = RING_FORMAT, .layout = DEVLOG_LAYOUT};
    memcpy(header.magic, RING_MAGIC, sizeof header.magic);
    struct ring_geometry *shape = &header.geometry;
    *shape = (struct ring_geometry){.sites_offset = sizeof header + section_count * sizeof(struct ring_section),
                                    .section_count = section_count,
                                    .data_bytes = RING_MIN_BYTES,
                                    .branch_count = 4,
                                    .journal_slots = journal_slots,
                                    .warp_slots = warp_slots};
    shape->kept_offset = shape->sites_offset + RING_SITE_BYTES;
    shape->branches_offset = shape->kept_offset + RING_KEPT_BYTES;
    shape->journal_offset = shape->branches_offset + shape->branch_count * sizeof(uint32_t);
    shape->warps_offset = shape->journal_offset + shape->journal_slots * sizeof(struct ring_launch);
    shape->data_offset = shape->warps_offset + shape->warp_slots * sizeof(struct devlog_warp);
    shape->heap_offset = shape->data_offset + shape->data_bytes + DEVLOG_MAX_ENTRY_BYTES;
    header.identity =
        (struct ring_identity){.pid = 4121, .rank = -1, .device = device, .host = "node3", .command = "./app"};
    header.state = (struct ring_state){.alive_ns = SAMPLE_TIME_NS, .clock_points = 1};
    return header;
}

static struct ring *blank_or_abort(const struct ring_header *header) {
    struct problem problem;
    struct ring *ring = ring_blank(header, "a sample", &problem);
    if (ring == NULL)
        abort();
    return ring;
}

struct ring *sample_ring_with(int32_t device, uint32_t journal_slots, uint32_t warp_slots) {
    const struct ring_header header = sample_header(device, journal_slots, warp_slots, 0);
    return blank_or_abort(&header);
}

struct ring *sample_ring_with_sections(int32_t device, const struct ring_section *sections, uint32_t count) {
    struct ring_header header = sample_header(device, JOURNAL_SLOTS, WARP_SLOTS, count);
    struct ring_geometry *shape = &header.geometry;
    struct ring_section directory[RING_MAX_SECTIONS];
    for (uint32_t i = 0; i < count; ++i) {
        const uint64_t room = (sections[i].bytes + DEVLOG_UNIT_BYTES - 1) / DEVLOG_UNIT_BYTES * DEVLOG_UNIT_BYTES;
        directory[i] = sections[i];
        directory[i].offset = shape->data_offset;
        shape->data_offset += room;
        shape->heap_offset += room;
    }
    shape->area_offset = shape->heap_offset + RING_MAX_HEAP_BYTES;
    shape->area_bytes = RING_MIN_AREA_BYTES;
    shape->overflow_offset = shape->area_offset + shape->area_bytes;
    struct ring *ring = blank_or_abort(&header);
    ring_patch(ring, sizeof header, directory, count * sizeof *directory);
    return ring;
}

static uint64_t key_add(uint64_t key, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; ++i)
        key = devlog_key_add(key, (uint8_t)bytes[i]);
    return key;
}

const struct site *sample_site(struct ring *ring, struct statement statement) {
    const char *function = statement.function != NULL ? statement.function : "scatter";
    const size_t function_size = strlen(function) + 1;
    const uint32_t kind = statement.kind != 0 ? statement.kind : DEVLOG_SITE_LOG;
    const uint32_t level = statement.level != 0 ? statement.level : DEVLOG_LEVEL_INFO;
    const char *types = (const char *)statement.types;
    const size_t count = strlen(types), file = count + function_size;
    struct buffer text = {0};
    buffer_printf(&text, "%s%s%csrc/scatter.cu%c%s%c%s%c", types, function, 0, 0,
                  statement.written != NULL ? statement.written : "", 0, statement.format, 0);
    const size_t plain_size = text.size;
    for (size_t i = 0; i < count; ++i)
        buffer_add_text(&text, statement.shapes[i] != NULL ? statement.shapes[i] : "");
    buffer_add(&text, "", text.size > plain_size ? 1 : 0);

    struct devlog_site site = {.line = statement.line != 0 ? statement.line : 41,
                               .traits = kind | level << 8 | (uint32_t)count << 16};
    uint64_t key = key_add(DEVLOG_KEY_SEED, function, function_size) << 16 | function_size;
    key = key_add(key_add(key, text.bytes + file, text.size - file), types, count);
    const uint32_t granules = (uint32_t)(sizeof site + text.size - 1) / DEVLOG_SITE_GRANULE_BYTES + 1;
    site.key = (devlog_key_add(devlog_key_add(key, site.line), site.traits) & ~(uint64_t)DEVLOG_SITE_MASK) | granules;

    uint32_t number = statement.number != 0 ? statement.number : 1;
    while (number < DEVLOG_SITE_COUNT && ring->sites[number] != NULL)
        number += ring->sites[number]->bytes / DEVLOG_SITE_GRANULE_BYTES;
    const uint64_t offset = site_offset(ring, number);
    ring->header->words.overflow_wanted |= number >= DEVLOG_SITE_COUNT;
    ring_patch(ring, offset, &site, sizeof site);
    ring_patch(ring, offset + sizeof site, text.bytes, text.size);
    buffer_free(&text);
    return site_get(ring, number);
}

struct statement sample_bar_statement(const char *label) {
    return (struct statement){.kind = DEVLOG_SITE_PROGRESS,
                              .written = "label, done, total, round",
                              .format = label,
                              .types = {TYPE(U64, 1), TYPE(U64, 1), TYPE(U32, 1)}};
}

const struct site *sample_bar(struct ring *ring, const char *label) {
    return sample_site(ring, sample_bar_statement(label));
}

struct statement sample_any_statement(struct dice *dice, enum devlog_site_kind kind, const char *format) {
    static const uint8_t types[] = {
        TYPE(I32, 1),     TYPE(U32, 3),    TYPE(BOOL, 1), TYPE(CHAR, 1),      TYPE(F16, 2),      TYPE(BF16, 1),
        TYPE(F32, 1),     TYPE(STRING, 1), TYPE(I64, 1),  TYPE(U64, 1),       TYPE(F64, 1),      TYPE(F64, 4),
        TYPE(POINTER, 1), TYPE(E4M3, 2),   TYPE(I128, 2), TYPE(COMPOSITE, 0), TYPE(COMPOSITE, 0)};
    static const char *const shapes[] = {
        "2,9,a3,v37,2,", "4,32,s2,4,Work11,w.name, w.xt5,v50,8,", "3,7,lv39,4,", "3,7,mv34,1,", "3,7,la2,t3,", "1,1,?"};
    static const char natural[] = "%v %v %v %v %v %v ";
    const size_t count = dice_below(dice, 7);
    struct statement statement = {.kind = kind, .format = format != NULL ? format : natural + (6 - count) * 3};
    statement.written = statement.format;
    for (size_t i = 0; i < count; ++i) {
        const uint8_t type = types[dice_below(dice, sizeof types)];
        statement.types[i] = kind == DEVLOG_SITE_MARK && type == TYPE(STRING, 1) ? TYPE(SHORT_STRING, 2) : type;
        if (type == TYPE(COMPOSITE, 0))
            statement.shapes[i] = shapes[dice_below(dice, sizeof shapes / sizeof *shapes)];
    }
    return kind == DEVLOG_SITE_PROGRESS ? sample_bar_statement(statement.format) : statement;
}

const struct site *sample_any_site(struct ring *ring, struct dice *dice, enum devlog_site_kind kind,
                                   const char *format) {
    return sample_site(ring, sample_any_statement(dice, kind, format));
}

struct entry sample_entry(const struct ring *ring, const struct site *site, uint32_t lanes, const void *body) {
    const uint32_t count = (uint32_t)__builtin_popcount(lanes);
    struct entry entry = {.ring = ring,
                          .site = site,
                          .count = count,
                          .time_ns = SAMPLE_TIME_NS,
                          .body = body,
                          .lanes = lanes,
                          .shown = lanes,
                          .block = {77},
                          .exact = true};
    if (!entry_body_bytes(site, count, body, DEVLOG_MAX_ENTRY_BYTES, &entry.body_bytes))
        abort();
    return entry;
}

static void fill_body(const struct site *site, uint32_t count, struct dice *dice, uint32_t *body) {
    size_t words = (size_t)site->word_count * count;
    for (size_t i = 0; i < words; ++i)
        body[i] = (uint32_t)dice_bits(dice, 4);
    for (const struct site_argument *argument = site->arguments; argument < site->arguments + site->argument_count;
         ++argument) {
        if (shape_is_sequence(argument->shape)) {
            body[argument->word] &= 0x7f;
            body[argument->word + 1] &= 0x3f;
            body[argument->word + 2] &= argument->shape->kind == DEVLOG_SHAPE_MATRIX ? 0xf : 0;
        }
        if (argument->scalar != DEVLOG_SCALAR_STRING)
            continue;
        for (size_t rank = 0; rank < count; ++rank)
            body[entry_word_offset(site->word_count, count, rank, argument->word) / 4] &=
                31 | DEVLOG_STRING_CUT | DEVLOG_STRING_NULL;
        for (size_t more = (size_t)entry_string_columns(site, count, (uint8_t *)body, argument->word) * count; more > 0;
             --more)
            body[words++] = (uint32_t)dice_bits(dice, 4);
    }
}

struct entry sample_any_entry(const struct ring *ring, const struct site *site, struct dice *dice,
                              uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4]) {
    struct entry entry = {.ring = ring};
    if (site == NULL) {
        entry.count = dice_bits(dice, 5);
        entry.exact = dice_below(dice, 2) == 0;
    } else {
        const uint32_t style = site->sequence_count > 0 ? 0 : dice_below(dice, 3), lane = 1U << dice_below(dice, 32);
        const uint32_t lanes = style == 0 ? lane : style == 1 ? UINT32_MAX : lane | (uint32_t)dice_bits(dice, 4);
        fill_body(site, (uint32_t)__builtin_popcount(lanes), dice, body);
        entry = sample_entry(ring, site, lanes, body);
        /* One item in four has lost the end of its sequences. */
        const uint32_t whole = entry_whole_bytes(&entry);
        const uint32_t size = whole > entry.body_bytes && dice_below(dice, 4) == 0 ? whole - 4 : whole;
        for (; entry.body_bytes < size; entry.body_bytes += 4)
            body[entry.body_bytes / 4] = (uint32_t)dice_bits(dice, 4);
        uint32_t *const words[] = {&entry.block[0],      &entry.block[1], &entry.block[2], &entry.block_size[0],
                                   &entry.block_size[1], &entry.graph,    &entry.node,     &entry.replay};
        for (size_t i = 0; i < sizeof words / sizeof *words; ++i)
            *words[i] = (uint32_t)dice_bits(dice, 4);
        entry.warp = dice_below(dice, 32);
        entry.launch = dice_bits(dice, 8);
        entry.grid_id = dice_bits(dice, 8);
    }
    entry.time_ns = (int64_t)(dice_bits(dice, 8) >> 2);
    return entry;
}

/* Stores the bytes that follow the entry's own, two units at a time. Returns the size of the continuations in units. */
static uint32_t store_continuations(const struct entry *entry, uint64_t ticket, uint8_t *to) {
    uint32_t units = 0, at = entry_own_bytes(entry);
    for (uint32_t i = 0; i < entry->site->argument_count; ++i) {
        const struct site_argument *argument = &entry->site->arguments[i];
        uint32_t left = 0;
        if (shape_is_sequence(argument->shape))
            memcpy(&left, entry->body + (size_t)argument->word * 4, sizeof left);
        for (left = (left + 3) / 4 * 4; left > 0; units += devlog_continuation_units(32)) {
            uint32_t words[8] = {0}, sum = devlog_lane_seed(0);
            const uint32_t size = left < sizeof words ? left : sizeof words;
            if (at + size > entry->body_bytes)
                return units + devlog_continuation_units(32);
            memcpy(words, entry->body + at, size);
            at += size;
            left -= size;
            for (size_t word = 0; word < 8; ++word)
                sum = devlog_mix(sum, words[word]);
            const uint32_t position = (uint32_t)(ticket + units), count = (uint32_t)((ticket + units) >> 32);
            const struct devlog_continuation header = {
                devlog_entry_check(sum, sizeof words, DEVLOG_SITE_CONTINUATION, position, count),
                devlog_place(position, DEVLOG_SITE_CONTINUATION), count, sizeof words};
            memcpy(to + (size_t)units * DEVLOG_UNIT_BYTES, &header, sizeof header);
            memcpy(to + (size_t)units * DEVLOG_UNIT_BYTES + sizeof header, words, sizeof words);
        }
    }
    return units;
}

uint32_t sample_store_entry(const struct entry *entry, uint64_t ticket, uint64_t tag, uint8_t *to) {
    const uint32_t position = (uint32_t)ticket, count = (uint32_t)entry->count, site = entry->site->number;
    const struct devlog_entry_extension more = {entry->block[1] | entry->block[2] << 16,
                                                entry->block_size[0] | entry->block_size[1] << 11 |
                                                    (uint32_t)(entry->grid_id >> 32) << 22,
                                                (uint32_t)tag, (uint32_t)(tag >> 32)};
    const bool wide = (more.block_yz | more.shape | tag) != 0;
    struct devlog_entry header = {.place = devlog_place(position, site),
                                  .count = (uint32_t)(ticket >> 32),
                                  .lanes = entry->lanes,
                                  .time_low = (uint32_t)entry->time_ns,
                                  .time_high = (uint32_t)(entry->time_ns >> 32) % (1U << DEVLOG_ENTRY_WARP_SHIFT) |
                                               entry->warp << DEVLOG_ENTRY_WARP_SHIFT | (wide ? DEVLOG_ENTRY_WIDE : 0),
                                  .block_x = entry->block[0],
                                  .grid_id = (uint32_t)entry->grid_id};
    uint32_t sum = devlog_fold_unit(header.time_low, header.time_high, header.block_x, header.grid_id);
    sum += wide ? devlog_fold_unit(more.block_yz, more.shape, more.tag_low, more.tag_high) : 0;
    const uint32_t own_bytes = entry_own_bytes(entry), units = devlog_entry_units(count, own_bytes);
    for (uint32_t rank = 0; rank < count; ++rank) {
        uint32_t check = devlog_lane_seed(rank), value;
        for (uint32_t word = 0; word < own_bytes / 4 / count; ++word) {
            memcpy(&value, entry->body + entry_word_offset(entry->site->word_count, count, rank, word), sizeof value);
            check = devlog_mix(check, value);
        }
        sum += check;
    }
    header.check = devlog_entry_check(sum, header.lanes, site, position, header.count);
    memcpy(to, &header, sizeof header);
    memcpy(to + sizeof header, &more, sizeof more);
    memcpy(to + devlog_body_offset(count), entry->body, own_bytes);
    return units +
           store_continuations(entry, ticket + (UINT64_C(1) << 32) + units, to + (size_t)units * DEVLOG_UNIT_BYTES);
}

void sample_store_mark(const struct entry *entry, uint32_t level, uint32_t inside, struct devlog_warp *warp) {
    const uint32_t site = entry->site->number;
    warp->block_x = entry->block[0];
    warp->block_yz = entry->block[1] | entry->block[2] << 16;
    warp->grid_id = (uint32_t)entry->grid_id;
    warp->index = entry->warp;
    struct devlog_mark *mark = &warp->marks[level];
    mark->time = (uint32_t)(entry->time_ns >> DEVLOG_MARK_TIME_SHIFT);
    memset(mark->words, 0, sizeof mark->words);
    memcpy(mark->words, entry->body, (size_t)entry->site->word_count * 4);
    uint32_t check = devlog_fold_unit(warp->block_x, warp->block_yz, warp->grid_id, warp->index);
    for (size_t i = 0; i < DEVLOG_MARK_WORDS; ++i)
        check = devlog_fold(check, mark->words[i]);
    check = devlog_fold(devlog_fold(devlog_fold(check, site), mark->time), 0);
    mark->place = devlog_place(check, site);
    for (uint32_t lane = 0; lane < 32; ++lane)
        if ((inside >> lane & 1) != 0)
            mark->inside[lane] = (uint8_t)devlog_mark_tag(site);
}
