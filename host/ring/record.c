/* Reads one thread's values out of an entry. */
#include "ring/record.h"

#include <stdio.h>
#include <string.h>

#define UNKNOWN_WORDS_SHOWN 14U /* A type byte alone can describe no more than this. */

static const uint8_t *word_address(const struct devlog_record *record, uint32_t word) {
    const struct entry *entry = record->entry;
    return entry->body + entry_word_offset(entry->site->word_count, entry->count, record->rank, word);
}

static uint32_t word_of(const struct devlog_record *record, uint32_t word) {
    uint32_t value;
    memcpy(&value, word_address(record, word), sizeof value);
    return value;
}

/* Copies words out of their columns, so that they lie side by side. */
static const uint8_t *gather_words(const struct devlog_record *record, uint32_t first, uint32_t count, void *to) {
    for (uint32_t i = 0; i < count; ++i)
        memcpy((uint32_t *)to + i, word_address(record, first + i), sizeof(uint32_t));
    return to;
}

static struct value read_number(const struct devlog_record *record, const struct site_argument *argument) {
    uint32_t words[8];
    return value_of_words(argument->scalar, argument->components,
                          gather_words(record, argument->word, argument->word_count, words));
}

/* Reads the sequence whose bytes start at `*offset` in the body, and moves that offset to those of the next. */
static struct value read_sequence(const struct devlog_record *record, const struct site_argument *argument,
                                  uint32_t *offset) {
    uint32_t words[DEVLOG_SEQUENCE_WORDS];
    gather_words(record, argument->word, DEVLOG_SEQUENCE_WORDS, words);
    const uint32_t left = record->entry->body_bytes - *offset, padded = (words[0] + 3) / 4 * 4;
    const uint8_t *bytes = record->entry->body + *offset;
    *offset += padded < left ? padded : left;
    return value_of_sequence(argument->shape, words, bytes, words[0] < left ? words[0] : left);
}

/* Gathers a string from its columns to `text`. */
static void read_string(const struct devlog_record *record, uint32_t word, uint32_t column, char *text,
                        struct value *value) {
    const uint32_t length_word = word_of(record, word);
    value->length = length_word & DEVLOG_STRING_LENGTH_MASK;
    value->cut = (length_word & DEVLOG_STRING_CUT) != 0;
    value->text = (length_word & DEVLOG_STRING_NULL) != 0 ? NULL : text;
    for (uint32_t at = 0; at < value->length; at += 4)
        memcpy(text + at, word_address(record, column + at / 4), 4);
}

static void read_short_string(const struct devlog_record *record, uint32_t word, struct value *value) {
    const size_t room = (size_t)value->components * 4;
    value->text = (const char *)word_address(record, word);
    value->length = (uint32_t)strnlen(value->text, room - 1);
    value->cut = value->text[value->length] != '\0';
    value->scalar = DEVLOG_SCALAR_STRING;
    value->components = 1;
}

/* Shows an argument that a later release wrote as "<type 0x2c: 01000000>", with its bytes in the order of memory. */
static void read_unknown(const struct devlog_record *record, const struct site_argument *argument, char *text,
                         struct value *value) {
    size_t length = (size_t)snprintf(text, RECORD_UNKNOWN_TEXT_BYTES, "<type 0x%02x: ", argument->type);
    for (uint32_t i = 0; i < argument->word_count && i < UNKNOWN_WORDS_SHOWN; ++i)
        length += (size_t)snprintf(text + length, RECORD_UNKNOWN_TEXT_BYTES - length, "%08x",
                                   __builtin_bswap32(word_of(record, argument->word + i)));
    length += (size_t)snprintf(text + length, RECORD_UNKNOWN_TEXT_BYTES - length, "%s>",
                               argument->word_count > UNKNOWN_WORDS_SHOWN ? "..." : "");
    *value = (struct value){
        .scalar = DEVLOG_SCALAR_STRING, .components = 1, .unknown = true, .length = (uint32_t)length, .text = text};
}

void record_values(const struct devlog_record *record, struct values *values) {
    const struct entry *entry = record->entry;
    const struct site *site = entry->site;
    uint32_t column = site->word_count;
    uint32_t sequence_offset = site->sequence_count > 0 ? entry_own_bytes(entry) : 0;
    values->count = site->argument_count;
    for (uint32_t i = 0; i < site->argument_count; ++i) {
        const struct site_argument *argument = &site->arguments[i];
        struct value *value = &values->of[i];
        *value = (struct value){.scalar = argument->scalar, .components = argument->components};
        if (argument->scalar == DEVLOG_SCALAR_STRING) {
            read_string(record, argument->word, column, (char *)&values->words[column], value);
            column += entry_string_columns(site, (uint32_t)entry->count, entry->body, argument->word);
        } else if (argument->scalar == DEVLOG_SCALAR_SHORT_STRING) {
            read_short_string(record, argument->word, value);
        } else if (argument->scalar == DEVLOG_SCALAR_NONE) {
            read_unknown(record, argument, values->unknown_text[i], value);
        } else if (shape_is_sequence(argument->shape)) {
            *value = read_sequence(record, argument, &sequence_offset);
        } else if (argument->shape != NULL) {
            *value = value_of_shape(argument->shape, gather_words(record, argument->word, argument->word_count,
                                                                  &values->words[argument->word]));
        } else {
            *value = read_number(record, argument);
        }
    }
}

struct value record_number(const struct devlog_record *record, uint32_t index) {
    const struct site_argument *argument = &record->entry->site->arguments[index];
    if (argument->scalar == DEVLOG_SCALAR_NONE)
        return (struct value){.scalar = DEVLOG_SCALAR_STRING, .unknown = true};
    if (argument->scalar == DEVLOG_SCALAR_STRING || argument->scalar == DEVLOG_SCALAR_SHORT_STRING ||
        argument->shape != NULL)
        return (struct value){.scalar = DEVLOG_SCALAR_STRING};
    return read_number(record, argument);
}

bool record_span(const struct devlog_record *record, struct span_time *span) {
    const struct site *site = record->entry->site;
    if (site == NULL || site->kind != DEVLOG_SITE_SPAN)
        return false;
    const uint32_t last = word_of(record, site->word_count - 1);
    *span = (struct span_time){.duration_ns = (int64_t)(last & 0xffff) << 32 | word_of(record, site->word_count - 2),
                               .sm = last >> 16 & 0x3ff,
                               .slot = last >> 26};
    return true;
}

void record_thread(const struct devlog_record *record, uint32_t thread[3]) {
    const uint32_t *size = record->entry->block_size;
    const uint32_t index = record->entry->warp * 32 + record->lane;
    const bool flat = size[0] == 0 || size[1] == 0 || index < size[0];
    thread[0] = flat ? index : index % size[0];
    thread[1] = flat ? 0 : index / size[0] % size[1];
    thread[2] = flat ? 0 : index / size[0] / size[1];
}
